import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { WEB_ADDRESS, purge, textOrEmpty } from 'nopy:cubekit';

const FLAGS = /^ *--[\w=:,./@+ -]+$/;
const SECRET_FLAG = /(^| )--?(auth-?key|client-secret|id-token)/;

export default Manifest({
  id: 'net:tailscale',
  name: 'Install Tailscale and join a tailnet',
  secrets: ['AUTH_KEY'],
  schema: z.object({
    AUTH_KEY: textOrEmpty(/^[!-~]+$/, 'a key without spaces')
      .optional()
      .describe('Key to join with; without one, Tailscale is only installed'),
    LOGIN_SERVER: textOrEmpty(WEB_ADDRESS, 'an address such as https://headscale.example.com')
      .default('')
      .describe("Coordination server; empty for Tailscale's own"),
    EXTRA_ARGS: textOrEmpty(
      (flags) => FLAGS.test(flags) && !SECRET_FLAG.test(flags),
      'flags such as "--ssh --hostname=web", without quotes or keys',
    )
      .default('')
      .describe('More flags for tailscale up'),
    FORCE_REAUTH: z.boolean().default(false).describe('Log in again even when already joined'),
    PURGE: purge('the identity of the host in its tailnet'),
  }).refine((vars) => !vars.FORCE_REAUTH || Boolean(vars.AUTH_KEY), {
    path: ['FORCE_REAUTH'],
    message: 'needs AUTH_KEY',
  }),
});
