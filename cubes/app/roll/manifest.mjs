import { Manifest, output } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { releaseFields, rollbackTarget } from 'nopy:cubekit/releases';
import proxy, { requireWholeSplit } from '../../caddy/proxy/manifest.mjs';

/** @typedef {Record<string, any>} Values */
/** @typedef {import('@bitsquare/nopy-cubes').HostContext} HostContext */
/** @typedef {import('@bitsquare/nopy-cubes').HookContext} HookContext */
/** @typedef {import('@bitsquare/nopy-cubes').DependencySpec} DependencySpec */

/** @type {Values} */
const ofRelease = releaseFields();
/** @type {Values} */
const ofProxy = /** @type {any} */ (proxy).schema.shape;

/** The roll goes by these itself, so all hosts have the same. */
const SHARED_KEYS = ['APP', 'HEALTH_URL', 'HEALTH_HOST', 'HEALTH_TIMEOUT', 'ACTIVATE'];
const RELEASE_KEYS = Object.keys(ofRelease).filter((key) => key !== 'PURGE');
const ROLLBACK_KEYS = ['APP', 'TO', 'HEALTH_TIMEOUT', 'NETWORK'];
const SITE_KEYS = ['DOMAIN', 'BACKEND_PATHS', 'STATIC_ROOT'];

/**
 * A field that is passed on only when it is given, which leaves a host its own value.
 * @param {any} field
 */
const ifGiven = (field) => ('unwrap' in field ? field.unwrap() : field).optional().describe(field.description);

/** @type {(keys: string[], valueOf: (key: string) => any) => Values} */
const objectOf = (keys, valueOf) => Object.fromEntries(keys.map((key) => [key, valueOf(key)]));

/** @type {(vars: Values, keys: string[]) => Values} */
const pick = (vars, keys) => objectOf(keys, (key) => vars[key]);

const hostPatterns = () => z.union([z.string().min(1), z.array(z.string()).min(1)]);

/** @param {Values} vars */
const switcher = (vars) => (vars.TO ? 'app:rollback' : 'app:release');

/**
 * The values that tell the step which switches from the one which only prepares that.
 * @type {(vars: Values, switches: boolean) => Values}
 */
const phase = (vars, switches) => (vars.TO ? { CHECK_ONLY: !switches } : { ACTIVATE: switches });

/** @type {(vars: Values, switches: boolean) => Values} */
const switchValues = (vars, switches) => ({
  ...pick(vars, vars.TO ? ROLLBACK_KEYS : RELEASE_KEYS),
  ...phase(vars, switches),
  BY_ROLL: vars.ACTIVATE,
});

/**
 * An output of the step that has prepared the switch on some hosts.
 * @type {(vars: Values, key: string, on: string | string[]) => unknown}
 */
const prepared = (vars, key, on) =>
  output(`${switcher(vars)}.${key}`, { on, where: { APP: vars.APP, ...phase(vars, false) } });

/** @type {(vars: Values, inRun: string[]) => DependencySpec} */
const migration = (vars, inRun) => [
  'app:migrate',
  {
    ...pick(vars, ['APP', 'MIGRATE']),
    MIGRATE_IF: prepared(vars, 'PENDING', inRun),
    RELEASE_DIR: prepared(vars, 'RELEASE_DIR', inRun[0]),
  },
  { on: inRun[0] },
];

/** @type {(vars: Values, hostCount: number) => DependencySpec} */
const turns = (vars, hostCount) => [
  'app:roll',
  { ...pick(vars, Object.keys(shape)), ROLL_TURN: true },
  { on: vars.APP_HOSTS, parallel: Math.max(1, Math.min(vars.AT_ONCE, hostCount - 1)) },
];

/** @type {(vars: Values) => DependencySpec} */
const site = (vars) => [
  'caddy:proxy',
  {
    ...pick(vars, SITE_KEYS),
    BACKENDS: prepared(vars, 'ADDRESS', vars.APP_HOSTS),
    // A whole URL may lead to another port or host, which the proxy cannot ask for each backend.
    HEALTH_PATH: vars.HEALTH_URL.startsWith('/') ? vars.HEALTH_URL : '',
    HEALTH_PATH_HOST: vars.HEALTH_HOST,
    SITE_OF: vars.APP,
  },
  { on: vars.PROXY_HOSTS },
];

/** @type {(vars: Values, context: HostContext) => DependencySpec[]} */
function stages(vars, { hosts, hostsInRun }) {
  /** @type {DependencySpec} */
  const preparation = [switcher(vars), switchValues(vars, false), { on: vars.APP_HOSTS }];
  if (!vars.ACTIVATE) return [preparation];
  const inRun = hostsInRun(vars.APP_HOSTS);
  return [
    preparation,
    !vars.TO && vars.MIGRATE && inRun.length > 0 && migration(vars, inRun),
    turns(vars, hosts(vars.APP_HOSTS).length),
    !vars.TO && site(vars),
  ];
}

/** @type {(context: HookContext, vars: Values, DRAINED: unknown) => void} */
function setDrained({ exec, host }, vars, DRAINED) {
  // A release may use up its time and fail, and the one before then has as long to come back.
  const HOLD_SOLE = 2 * vars.HEALTH_TIMEOUT;
  const values = { DOMAIN: vars.DOMAIN, BACKEND: prepared(vars, 'ADDRESS', host), DRAINED, HOLD_SOLE };
  exec('caddy:drain', values, { on: vars.PROXY_HOSTS });
}

/** @type {(hook: (context: HookContext, vars: Values) => void) => (context: HookContext, vars: Values) => void} */
const inTurn = (hook) => (context, vars) => vars.ROLL_TURN && hook(context, vars);

/** @type {Record<string, any>} */
const shape = {
  ...objectOf(RELEASE_KEYS, (key) => (SHARED_KEYS.includes(key) ? ofRelease[key] : ifGiven(ofRelease[key]))),
  APP_HOSTS: hostPatterns().describe('Hosts that run the application: a pattern such as web, or a list of them'),
  PROXY_HOSTS: hostPatterns().describe('Hosts that run Caddy in front of it'),
  DOMAIN: ofProxy.DOMAIN,
  BACKEND_PATHS: ifGiven(ofProxy.BACKEND_PATHS),
  STATIC_ROOT: ifGiven(ofProxy.STATIC_ROOT),
  MIGRATE: z.string().trim().default('').describe('Shell command that runs once with the new release, before any host switches'),
  AT_ONCE: z.number().int().min(1).default(1).describe('How many hosts take their turn at once; one always keeps serving'),
  TO: rollbackTarget().describe('Label or folder of a release to roll back to; empty to release SOURCE'),
  ROLL_TURN: z.boolean().default(false).describe("Set by the roll itself, for one host's turn"),
};

export default Manifest({
  id: 'app:roll',
  name: 'Release an application to its hosts in turns, behind a proxy',
  secrets: ['SECRET_ENV'],
  schema: z.object(shape).superRefine((values, context) => {
    for (const key of ['SOURCE', 'COMMAND'].filter((key) => !values.TO && !values[key])) {
      context.addIssue({ code: 'custom', path: [key], message: 'is required, unless TO names a release to go back to' });
    }
    requireWholeSplit(values, context);
  }),
  dependencies: (vars, context) => (vars.ROLL_TURN ? [] : stages(vars, context)),
  // A host with nothing to switch is put back, in case an earlier roll has left it drained.
  before: [inTurn((context, vars) => setDrained(context, vars, prepared(vars, 'PENDING', context.host)))],
  after: [
    inTurn((context, vars) => {
      // Each host looks a label up by itself, and two builds may have had the same.
      const agreement = vars.TO && { SAME_ON_ALL: prepared(vars, 'RELEASE', context.hostsInRun(vars.APP_HOSTS)) };
      context.exec(switcher(vars), { ...switchValues(vars, true), ...agreement });
      setDrained(context, vars, false);
    }),
  ],
  onFailure: [
    inTurn((context, vars) => {
      context.exec('app:rollback', { ...pick(vars, ROLLBACK_KEYS), TO: '', CHECK_ONLY: false });
      setDrained(context, vars, false);
    }),
  ],
});
