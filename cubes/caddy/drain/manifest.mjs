import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { text } from 'nopy:cubekit';

export default Manifest({
  id: 'caddy:drain',
  name: 'Take a backend out of a site, or put it back',
  schema: z.object({
    DOMAIN: text(/^[\w*][\w*.:/, -]*$/, 'a domain name such as app.example.com').describe(
      'A domain name of a site of caddy:proxy',
    ),
    BACKEND: text(/^[\w.:[\]-]+:\d+$/, 'an address with its port, such as 10.0.0.2:8000').describe(
      'One of its BACKENDS',
    ),
    DRAINED: z.boolean().default(true).describe('Take the backend out; false puts it back'),
    WAIT: z.number().int().min(0).default(30).describe('Most seconds to wait for the requests that it is serving'),
    HOLD_SOLE: z.number().int().min(0).default(0).describe("Most seconds that requests wait for a site's only backend; 0 refuses to drain it"),
    FORCE: z.boolean().default(false).describe('Go ahead even if that takes the site down'),
  }),
});
