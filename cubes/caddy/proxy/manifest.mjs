import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, HOST_NAME, domains, folderToServe, isPort, items, textOrEmpty } from 'nopy:cubekit';

/** @param {string} value */
const isBackend = (value) => {
  const [, name = '', port = ''] = /^(.+):(\d+)$/.exec(value) ?? [];
  return isPort(port) && (HOST_NAME.test(name) || /^\[[\da-fA-F:.]+\]$/.test(name));
};

/** @param {string} value */
const isPrefix = (value) => /^(\/[\w.~+@-]+)+\/?$/.test(value);

/** @type {(values: { BACKEND_PATHS?: string | string[], STATIC_ROOT?: string }, context: z.RefinementCtx) => void} */
export function requireWholeSplit({ BACKEND_PATHS = '', STATIC_ROOT }, context) {
  if (items(BACKEND_PATHS).length > 0 === Boolean(STATIC_ROOT)) return;
  const message = 'and BACKEND_PATHS must be given together: one says what the backends get, the other where the rest is';
  context.addIssue({ code: 'custom', path: ['STATIC_ROOT'], message });
}

export default Manifest({
  id: 'caddy:proxy',
  name: 'Spread the requests of a site over its backends',
  dependencies: ['caddy'],
  schema: z.object({
    DOMAIN: domains(),
    BACKENDS: z
      .union([z.array(z.string()), z.string()])
      .refine(
        (value) => items(value).length > 0 && items(value).every(isBackend),
        'must be one or more addresses with their ports, such as 10.0.0.2:8000',
      )
      .describe('Addresses of the application, as HOST:PORT: an array, or separated by spaces or commas'),
    HEALTH_PATH: textOrEmpty(/^\/[\w./~%+=&?:@,-]*$/, 'a path such as /health')
      .default('/')
      .describe('Path that a backend has to answer to get requests; empty for no health checks'),
    HEALTH_PATH_HOST: textOrEmpty(/^[\w.:[\]-]+$/, 'a name such as shop.example.com')
      .default('')
      .describe("Host header of the health checks; empty for the backend's address"),
    BACKEND_PATHS: z
      .union([z.array(z.string()), z.string()])
      .refine((value) => items(value).every(isPrefix), 'must be paths such as /api, with no wildcard')
      .default('')
      .describe('With STATIC_ROOT: the paths at and below which requests go to the backends'),
    STATIC_ROOT: folderToServe().describe('Folder on the host of the proxy from which all other paths are served'),
    SITE_OF: textOrEmpty(ACCOUNT, 'a name such as shop').default('').describe("Set by app:roll: its APP; fail if the site is another's"),
  }).superRefine(requireWholeSplit),
});
