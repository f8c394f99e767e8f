import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { HOST_NAME, list, purge, text } from 'nopy:cubekit';

/** @param {string} value */
const isAddressOrRange = (value) =>
  (HOST_NAME.test(value) && !/^[\d.]+$/.test(value)) ||
  [z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()].some((kind) => kind.safeParse(value).success);

export default Manifest({
  id: 'armor:fail2ban',
  name: 'Ban addresses that keep failing to log in',
  schema: z.object({
    MAX_RETRIES: z
      .number()
      .int()
      .min(1)
      .max(1000)
      .default(5)
      .describe('Failed logins within ten minutes that lead to a ban'),
    BAN_TIME: text(/^(-1|[1-9]\d*|([1-9]\d*([smhdwy]|mo))+)$/, 'a time such as 600, 10m, 1h30m or 1d, or -1 for ever')
      .default('1h')
      .describe('How long a ban lasts'),
    IGNORE_IPS: list(isAddressOrRange, 'IP addresses, CIDR ranges or host names')
      .default('')
      .describe('Addresses and ranges that are never banned'),
    PURGE: purge('the bans, their history and the log'),
  }),
});
