import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { isPort, list, words } from 'nopy:cubekit';

/** @param {string} value */
function isPortOrRange(value) {
  const [, first = '', last, protocol] = /^(\d+)(?::(\d+))?(\/tcp|\/udp)?$/.exec(value) ?? [];
  // ufw takes a range only with its protocol.
  return isPort(first) && (!last || (isPort(last) && Number(first) < Number(last) && Boolean(protocol)));
}

const ports = () => list(isPortOrRange, 'ports such as 9090, 9090/tcp or 60000:61000/udp').default('');

export default Manifest({
  id: 'armor:ufw',
  name: 'Turn on the firewall',
  schema: z.object({
    ALLOW_HTTP: z.boolean().default(true).describe('Let web traffic in, on ports 80 and 443'),
    ALLOW_PORTS: ports().describe('More ports to open, as PORT, PORT/tcp, PORT/udp or FIRST:LAST/udp'),
    CLOSE_PORTS: ports().describe('Ports to close again, spelled as they were opened'),
  }).refine((vars) => !words(vars.ALLOW_PORTS).some((port) => words(vars.CLOSE_PORTS).includes(port)), {
    path: ['CLOSE_PORTS'],
    message: 'must not name a port that is in ALLOW_PORTS too',
  }),
});
