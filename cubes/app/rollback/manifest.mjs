import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, text } from 'nopy:cubekit';
import { byRoll, fromReleases, network, PRINT_ADDRESS, rollbackTarget } from 'nopy:cubekit/releases';

export default Manifest({
  id: 'app:rollback',
  name: 'Go back to an earlier release of an application',
  schema: z.object({
    APP: text(ACCOUNT, 'a name such as shop').describe('The name that app:release was given'),
    TO: rollbackTarget(),
    HEALTH_TIMEOUT: z.number().int().min(1).default(30).describe('Seconds that the release has to become healthy'),
    CHECK_ONLY: z.boolean().default(false).describe('Change nothing, and fail if the host lacks the release'),
    NETWORK: network(),
    BY_ROLL: byRoll(),
    SAME_ON_ALL: z.array(z.string()).default([]).describe("Set by app:roll: each host's output RELEASE; fail if they differ"),
  }),
  outputs: {
    ADDRESS: fromReleases(`PORT=$(port_of active)${PRINT_ADDRESS}`),
    RELEASE: fromReleases('release_of "$(destination "$TO")"'),
    PENDING: fromReleases('pending_unless alike active "$(destination "$TO")"'),
    ACTIVE_PORT: fromReleases('port_of active'),
    NEXT_PORT: fromReleases('port_of "$(destination "$TO")"'),
  },
});
