// Signs tokens for the test registry, as Docker Hub's login service does for its own. Only ada's give any access.
import { sign, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const header = {
  typ: 'JWT',
  alg: 'RS256',
  x5c: [new X509Certificate(readFileSync('token.crt')).raw.toString('base64')],
};
const ada = `Basic ${btoa(`ada:${readFileSync('password', 'utf8')}`)}`;

createServer((request, response) => {
  const query = new URL(request.url, 'http://login').searchParams;
  const [type, name, action] = query.get('scope')?.split(':') ?? [];
  const access = request.headers.authorization === ada ? [{ type, name, actions: [action] }] : [];
  const claims = { iss: 'lab', aud: query.get('service'), exp: Math.floor(Date.now() / 1000) + 600, access };
  const body = `${encode(header)}.${encode(claims)}`;
  const signature = sign('sha256', Buffer.from(body), readFileSync('token.key')).toString('base64url');
  response.end(JSON.stringify({ token: `${body}.${signature}` }));
}).listen(5003);
