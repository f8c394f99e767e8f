import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { isPort, purge, text, textOrEmpty } from 'nopy:cubekit';

const HEALTH_URL = /^(https?:\/\/[\w.:[\]-]+)?(\/[\w./~%+=&?:@,-]*)?$/;

const environment = () =>
  z.record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'must be text, a number or a boolean')).refine(
    (values) => Object.keys(values).every((name) => /^[A-Za-z_]\w*$/.test(name) && name !== 'PORT'),
    "must have names of letters, digits and _, and not PORT, which is the cube's own variable",
  );

/** @param {string} value */
const isNetwork = (value) => z.cidrv4().or(z.cidrv6()).safeParse(value).success;

export default Manifest({
  id: 'app:release',
  name: 'Ship a release of an application, and switch to it if it is healthy',
  secrets: ['SECRET_ENV'],
  schema: z.object({
    APP: text(/^[a-z][a-z\d_-]{0,31}$/, 'a short name in lower case, such as shop').describe(
      "The application's name, which its user, its unit and /opt/APP have too",
    ),
    SOURCE: z.string().min(1).describe("Local folder, archive or single file, from the project's folder"),
    COMMAND: z.string().trim().min(1).describe('Shell command that runs the application, in its release'),
    PORT: text(isPort, 'a port from 1 to 65535').default('8000').describe('Port of the application, its $PORT'),
    ENV: environment().default({}).describe('Environment variables, as an object'),
    SECRET_ENV: environment().optional().describe('Secret environment variables, as an object'),
    HEALTH_URL: textOrEmpty(HEALTH_URL, 'a path such as /health, or a URL without a password')
      .default('/')
      .describe('Path on PORT, or URL, that a healthy release answers; empty if it serves no HTTP'),
    HEALTH_TIMEOUT: z.number().int().min(1).default(30).describe('Seconds that a release has to become healthy'),
    ACTIVATE: z.boolean().default(true).describe('Switch to the release; false only ships it'),
    KEEP: z.number().int().min(1).default(5).describe('How many releases to keep'),
    EXCLUDE: z
      .union([z.string(), z.array(z.string())])
      .default('')
      .describe('Patterns for more names or paths in SOURCE that are not shipped; !PATTERN ships them after all'),
    NETWORK: textOrEmpty(isNetwork, 'a network such as 10.0.0.0/24')
      .default('')
      .describe("Network that the output ADDRESS is in; empty for the host's first address"),
    PURGE: purge('/var/lib/APP and the user'),
  }),
  outputs: {
    ADDRESS: `
      address=$(ip -o address show up scope global \${NETWORK:+to "$NETWORK"} | awk 'NR == 1 { print $4 }')
      case $address in
      '') echo "the host has no address in \${NETWORK:-any network}; correct NETWORK" >&2; exit 1 ;;
      *:*) echo "[\${address%/*}]:$PORT" ;;
      *) echo "\${address%/*}:$PORT" ;;
      esac`,
    RELEASE_DIR: 'readlink "/opt/$APP/next/release"',
  },
});
