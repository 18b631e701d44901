import { dirname } from 'node:path';
import type { Surroundings } from './formats/conversion.js';
import { type Layer, readLayer } from './layers.js';
import { recognise } from './recognise.js';

/** Reads a FILE of any format. `secretValues` are those that the file itself gives to its secrets. */
export async function readJobFile(
  surroundings: Surroundings,
  format?: string,
): Promise<Layer & { secretValues?: Record<string, string> }> {
  const { path, label, cwd } = surroundings;
  const file = await recognise(path, label, format);
  if (file.format === 'sortie') {
    // A pipe has no folder of its own.
    return readLayer(file.document.value, file.document.origin, path.startsWith('/dev/') ? cwd : dirname(path));
  }
  const { job, conversion } = (await import('./formats/index.js')).convertForeign(file, surroundings);
  conversion.throwProblems();
  return { ...readLayer(job, conversion.origin, cwd), secretValues: conversion.secretValues };
}
