// The variables and outputs that the cubes for releases share.
import { z } from 'zod';
import { isPlainLine, isPort, items, purge, text, textOrEmpty } from './fields.mjs';
import functions from './releases.sh';

const HEALTH_URL = /^(https?:\/\/[\w.:[\]-]+)?(\/[\w./~%+=&?:@,-]*)?$/;
const SHORT_NAME = /^[a-z][a-z\d_-]{0,31}$/;

const environment = () =>
  z.record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'must be text, a number or a boolean')).refine(
    (values) => Object.keys(values).every((name) => /^[A-Za-z_]\w*$/.test(name) && name !== 'PORT'),
    "must have names of letters, digits and _, and not PORT, which is the cube's own variable",
  );
const textOrList = () => z.union([z.string(), z.array(z.string())]);

/** @param {string} value */
const isNetwork = (value) => z.cidrv4().or(z.cidrv6()).safeParse(value).success;

/** @param {string | string[]} value */
const areSeparatePaths = (value) => {
  const paths = items(value).map((path) => path.replace(/\/$/, ''));
  const isBelowRelease = (/** @type {string} */ path) => path.split('/').every((part) => !/^\.{0,2}$/.test(part));
  return paths.every(
    (path) => isPlainLine(path) && isBelowRelease(path) && !paths.some((other) => path.startsWith(`${other}/`)),
  );
};

export const network = () =>
  textOrEmpty(isNetwork, 'a network such as 10.0.0.0/24')
    .default('')
    .describe("Network that the output ADDRESS is in; empty for the host's first address");

export const byRoll = () =>
  z.boolean().default(false).describe('Set by app:roll: refuse a release with another PORT, and leave /opt/APP/run as it is');

/** The variable TO. */
export const rollbackTarget = () =>
  textOrEmpty(isPlainLine, "a label, the start of one, or a folder's name in /opt/APP/releases")
    .default('')
    .describe("Release to go back to: a label, the start of one, or a folder's name");

/** The variables of app:release. */
export const releaseFields = () => ({
  APP: text(SHORT_NAME, 'a short name in lower case, such as shop').describe(
    "The application's name, which its user, its unit and /opt/APP have too",
  ),
  SOURCE: z.string().min(1).describe("Local folder, archive or single file, from the project's folder"),
  COMMAND: z.string().trim().min(1).describe('Shell command that runs the application, in its release'),
  PROCESSES: z
    .record(z.string(), z.string().trim().min(1))
    .refine(
      (commands) => Object.keys(commands).every((name) => SHORT_NAME.test(name)),
      'must have short names in lower case, such as worker',
    )
    .default({})
    .describe('Further programs, as an object of names and commands; each is a unit APP-NAME'),
  LABEL: textOrEmpty(isPlainLine, 'one line of text, such as v1.4')
    .default('')
    .describe("A name for the release; empty for the project's commit"),
  PORT: text(isPort, 'a port from 1 to 65535').default('8000').describe('Port of the application, its $PORT'),
  ENV: environment().default({}).describe('Environment variables, as an object'),
  SECRET_ENV: environment().optional().describe('Secret environment variables, as an object'),
  SHARED_PATHS: textOrList()
    .refine(areSeparatePaths, 'must be paths within the release, such as storage, and none inside another')
    .default('')
    .describe('Paths in the release that lead to writable folders in /var/lib/APP'),
  HEALTH_URL: textOrEmpty(HEALTH_URL, 'a path such as /health, or a URL without a password')
    .default('/')
    .describe('Path on PORT, or URL, that a healthy release answers; empty if it serves no HTTP'),
  HEALTH_HOST: textOrEmpty(/^[\w.:[\]-]+$/, 'a host name such as shop.example.com')
    .default('')
    .describe('Host header of the health check; empty for that of HEALTH_URL'),
  HEALTH_TIMEOUT: z.number().int().min(1).default(30).describe('Seconds that a release has to become healthy'),
  ACTIVATE: z.boolean().default(true).describe('Switch to the release; false only ships it'),
  KEEP: z.number().int().min(1).default(5).describe('How many releases to keep'),
  EXCLUDE: textOrList()
    .default('')
    .describe('Patterns for more names or paths in SOURCE that are not shipped; !PATTERN ships them after all'),
  NETWORK: network(),
  PURGE: purge('/var/lib/APP and the user'),
});

/**
 * An output that has the functions of releases.sh, which expect no pipefail.
 * @param {string} commands
 */
export const fromReleases = (commands) => ({
  sudo: true,
  run: `[ -z "\${BASH-}" ] || set +o pipefail\napp=$APP home=/opt/$APP\n${functions}\n${commands}`,
});

/** Prints the host's address in NETWORK, with $PORT. */
export const PRINT_ADDRESS = `
  address=$(ip -o address show up scope global \${NETWORK:+to "$NETWORK"} | awk 'NR == 1 { print $4 }')
  case $address in
  '') echo "the host has no address in \${NETWORK:-any network}; correct NETWORK" >&2; exit 1 ;;
  *:*) echo "[\${address%/*}]:$PORT" ;;
  *) echo "\${address%/*}:$PORT" ;;
  esac`;
