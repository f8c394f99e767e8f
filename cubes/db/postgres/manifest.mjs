import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { list, purge, words } from 'nopy:cubekit';

/** @param {string} value */
const isAdmissible = (value) =>
  ['samenet', 'none'].includes(value) || z.union([z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()]).safeParse(value).success;

export default Manifest({
  id: 'db:postgres',
  name: 'Install the PostgreSQL server',
  schema: z.object({
    NETWORKS: list(isAdmissible, 'networks such as 10.0.0.0/24, addresses, samenet or none')
      .refine((value) => words(value).length === 1 || !words(value).includes('none'), 'must be none, or networks')
      .default('')
      .describe('Networks or addresses that may log in with a password; empty keeps the choice, at first none'),
    PURGE: purge('the server with all its databases'),
  }),
  outputs: { ADDRESS: '/usr/local/sbin/postgres-endpoint address', PORT: '/usr/local/sbin/postgres-endpoint port' },
});
