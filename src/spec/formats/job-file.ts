import { dirname } from 'node:path';
import { type Layer, readLayer } from '../resolve/layers.js';
import type { SourceFile } from './conversion.js';
import { asClusterScript, recognise } from './recognise.js';

/** Reads a FILE of any format. `secretValues` are those that the file itself gives to its secrets. */
export async function readJobFile(
  source: SourceFile,
  format?: string,
): Promise<Layer & { secretValues?: Record<string, string> }> {
  const { path, label, cwd } = source;
  const file = source.onCluster ? asClusterScript(source.onCluster, label) : await recognise(path, label, format);
  if (file.format === 'sortie') {
    // A pipe has no folder of its own.
    return readLayer(file.document.value, file.document.origin, path.startsWith('/dev/') ? cwd : dirname(path));
  }
  const { job, conversion } = (await import('./index.js')).convertForeign(file, source);
  conversion.throwProblems();
  return { ...readLayer(job, conversion.origin, cwd), secretValues: conversion.secretValues };
}
