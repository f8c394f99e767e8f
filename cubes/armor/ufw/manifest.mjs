import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { isPort, list } from '../../cubekit/fields.mjs';

/** @param {string} value */
function isPortOrRange(value) {
  const [, first = '', last, protocol] = /^(\d+)(?::(\d+))?(\/tcp|\/udp)?$/.exec(value) ?? [];
  // ufw takes a range only with its protocol.
  return isPort(first) && (!last || (isPort(last) && Number(first) < Number(last) && Boolean(protocol)));
}

export default Manifest({
  id: 'armor:ufw',
  name: 'Turn on the firewall',
  schema: z.object({
    ALLOW_HTTP: z.boolean().default(true).describe('Let web traffic in, on ports 80 and 443'),
    ALLOW_PORTS: list(isPortOrRange, 'ports such as 9090, 9090/tcp or 60000:61000/udp')
      .default('')
      .describe('More ports to open, as PORT, PORT/tcp, PORT/udp or FIRST:LAST/udp'),
  }),
});
