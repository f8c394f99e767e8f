import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { HOST_NAME, isPort, items, text, textOrEmpty, words } from 'nopy:cubekit';

/** @param {string} value */
const isDomain = (value) => HOST_NAME.test(value.replace(/^(http:\/\/)?(\*\.)?/, ''));

/** @param {string} value */
const isBackend = (value) => {
  const [, name = '', port = ''] = /^(.+):(\d+)$/.exec(value) ?? [];
  return isPort(port) && (HOST_NAME.test(name) || /^\[[\da-fA-F:.]+\]$/.test(name));
};

export default Manifest({
  id: 'caddy:proxy',
  name: 'Spread the requests of a site over its backends',
  dependencies: ['caddy'],
  schema: z.object({
    DOMAIN: text(
      (value) => words(value).length > 0 && words(value).every(isDomain),
      'domain names such as app.example.com, separated by spaces or commas',
    ).describe('Domain names of the site, separated by spaces or commas; with http:// for no HTTPS'),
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
  }),
});
