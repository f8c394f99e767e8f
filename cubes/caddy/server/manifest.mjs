import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { purge, textOrEmpty } from 'nopy:cubekit';

const CHOICES = 'auto, internal, off, an e-mail address or the paths "CERTIFICATE KEY"';
const TLS = /^(auto|internal|off|true|false|[\w.+-]+@[\w.-]+|\/[\w./@+-]+ \/[\w./@+-]+)$/;

export default Manifest({
  id: 'caddy',
  name: 'Install the Caddy web server',
  schema: z.object({
    TLS: z
      .union([textOrEmpty(TLS, CHOICES), z.boolean()], `must be ${CHOICES}`)
      .default('')
      .describe(`Certificates for the sites: ${CHOICES}; empty keeps the choice, at first auto`),
    PURGE: purge("Caddy's certificates and keys"),
  }),
});
