import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { textOrEmpty } from '../../cubekit/fields.mjs';

const TLS = /^(auto|internal|off|true|false|[\w.+-]+@[\w.-]+|\/[\w./@+-]+ \/[\w./@+-]+)$/;

export default Manifest({
  id: 'caddy',
  name: 'Install the Caddy web server',
  schema: z.object({
    TLS: textOrEmpty(TLS, 'auto, internal, off, an e-mail address, or the paths "CERTIFICATE KEY"')
      .default('')
      .describe(
        'Certificates for caddy:spa: auto, internal, off, an e-mail address or "CERTIFICATE KEY"; ' +
          'empty keeps the present choice, at first auto',
      ),
  }),
});
