import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';

/** Checking the host's name stops DNS rebinding. Any port is allowed, because `ssh -L` may forward from another. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const SECURITY_HEADERS = {
  // Inline styles are allowed because the log's terminal adds style elements.
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src data:; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'Cache-Control': 'no-store',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

/** The token is never a cookie: browsers send cookies to every port of a host, and so to other users' servers. */
export function accessControl(token: string): MiddlewareHandler {
  // Hashing gives both sides the same length, which timingSafeEqual needs.
  const digest = (text: string) => createHash('sha256').update(text).digest();
  return async (context, next) => {
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) context.header(name, value);
    const { host = '', origin, authorization } = context.req.header();
    if (!LOOPBACK.test(host)) return context.text('This dashboard answers only to 127.0.0.1 and localhost.\n', 403);
    if (origin !== undefined && origin !== `http://${host}`) {
      return context.text('This dashboard answers only to its own page.\n', 403);
    }
    const given = authorization?.replace(/^Bearer /, '') ?? context.req.query('token') ?? '';
    if (!timingSafeEqual(digest(given), digest(token))) {
      return context.text('Open the whole URL that `sortie dashboard` printed. Its token is new at each start.\n', 401);
    }
    return next();
  };
}
