import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { list, text } from '../../cubekit/fields.mjs';

/** @param {string} value */
const isAddressOrRange = (value) =>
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
    BAN_TIME: text(/^[1-9]\d*[smhdw]?$/, 'a time such as 600, 10m, 1h or 1d')
      .default('1h')
      .describe('How long a ban lasts'),
    IGNORE_IPS: list(isAddressOrRange, 'IP addresses or CIDR ranges')
      .default('')
      .describe('Addresses and ranges that are never banned'),
  }),
});
