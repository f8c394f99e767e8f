import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { byRoll, fromReleases, PRINT_ADDRESS, releaseFields } from 'nopy:cubekit/releases';

export default Manifest({
  id: 'app:release',
  name: 'Ship a release of an application, and switch to it if it is healthy',
  secrets: ['SECRET_ENV'],
  schema: z.object({ ...releaseFields(), BY_ROLL: byRoll() }),
  outputs: {
    ADDRESS: PRINT_ADDRESS,
    RELEASE_DIR: 'readlink "/opt/$APP/next/release"',
    PENDING: fromReleases('pending_unless staged_is_active'),
    ACTIVE_PORT: fromReleases('port_of active'),
    NEXT_PORT: fromReleases('port_of next'),
  },
});
