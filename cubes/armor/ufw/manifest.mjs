import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { isPort, list } from '../../cubekit/fields.mjs';

export default Manifest({
  id: 'armor:ufw',
  name: 'Turn on the firewall',
  schema: z.object({
    ALLOW_HTTP: z.boolean().default(true).describe('Let web traffic in, on ports 80 and 443'),
    ALLOW_PORTS: list((rule) => isPort(rule.replace(/\/(tcp|udp)$/, '')), 'ports such as 9090/tcp')
      .default('')
      .describe('More ports to open, as PORT, PORT/tcp or PORT/udp'),
  }),
});
