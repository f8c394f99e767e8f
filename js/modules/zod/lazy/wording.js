// Gives issues their messages.
const { unsupported, without } = require('../refusal.js');

/** @param {any} value */
function kindOf(value) {
  if (value === null || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  if (Array.isArray(value)) return 'array';
  const isInstance = typeof value === 'object' && Object.getPrototypeOf(value) !== Object.prototype && value.constructor;
  return isInstance ? value.constructor.name : typeof value;
}

/** @param {unknown} value */
const quote = (value) => (typeof value === 'string' ? `"${value}"` : `${value}${typeof value === 'bigint' ? 'n' : ''}`);

/** @type {(issue: Issue, sign: string, limit: number) => string} */
const bound = ({ origin, exact, inclusive }, sign, limit) => {
  if (!['string', 'array', 'number', 'int', 'unknown'].includes(origin)) throw unsupported(`a limit on "${origin}"`);
  const amount = (exact ? 'exactly ' : sign + (inclusive ? '=' : '')) + limit.toString();
  const unit = origin === 'string' ? 'characters' : origin === 'array' && 'items';
  return `expected ${origin} to ${unit ? `have ${amount} ${unit}` : `be ${amount}`}`;
};

/** @param {Issue} issue */
function brokenFormat({ format, pattern, includes, prefix, suffix }) {
  const label = new Map(Object.entries({
    regex: `string: must match pattern ${pattern}`, includes: `string: must include "${includes}"`,
    starts_with: `string: must start with "${prefix}"`, ends_with: `string: must end with "${suffix}"`,
    url: 'URL', email: 'email address', uuid: 'UUID', hostname: 'hostname', hex: 'hex',
    ipv4: 'IPv4 address', ipv6: 'IPv6 address', cidrv4: 'IPv4 range', cidrv6: 'IPv6 range',
    base64: 'base64-encoded string', base64url: 'base64url-encoded string',
    date: 'ISO date', time: 'ISO time', datetime: 'ISO datetime', lowercase: 'lowercase', uppercase: 'uppercase',
  })).get(format);
  if (!label) throw unsupported(`the format "${format}"`);
  return `Invalid ${label}`;
}

/** @type {Record<string, (issue: Issue) => string>} */
const MESSAGES = {
  custom: () => 'Invalid input',
  invalid_type: ({ expected, input }) => `Invalid input: expected ${expected}, received ${kindOf(input)}`,
  invalid_value: ({ values }) =>
    `Invalid ${values.length === 1 ? 'input: expected' : 'option: expected one of'} ${values.map(quote).join('|')}`,
  too_small: (issue) => `Too small: ${bound(issue, '>', issue.minimum)}`,
  too_big: (issue) => `Too big: ${bound(issue, '<', issue.maximum)}`,
  invalid_format: brokenFormat,
  not_multiple_of: ({ divisor }) => `Invalid number: must be a multiple of ${divisor}`,
  unrecognized_keys: ({ keys }) => `Unrecognized key${keys.length > 1 ? 's' : ''}: ${keys.map(quote).join(', ')}`,
  invalid_key: ({ origin }) => `Invalid key in ${origin}`,
  invalid_union: ({ options }) =>
    (options?.length ? `Invalid discriminator value. Expected '${options.map(String).join("' | '")}'` : 'Invalid input'),
};

/**
 * zod tells the regular expression of a format. This module tests formats in other ways.
 * @type {(issue: Issue, ...others: string[]) => Issue}
 */
const guarded = (issue, ...others) =>
  without('issue', issue, issue.code === 'invalid_format' && !issue.pattern ? ['pattern', ...others] : others);

/**
 * The first custom wording that has something to say wins.
 * @param {Issue} issue
 */
function messageOf({ wordings = [], ...issue }) {
  if (issue.message) return issue.message;
  for (const wording of wordings) {
    const said = typeof wording === 'function' ? wording(guarded({ ...issue }, 'inst', 'schema')) : wording;
    const message = typeof said === 'string' ? said : said?.message;
    if (message != null) return message;
  }
  if (!Object.hasOwn(MESSAGES, issue.code)) throw unsupported(`an issue "${issue.code}" without a message`);
  return MESSAGES[issue.code](issue);
}

/** @param {Issue[]} issues */
const worded = (issues) => issues.map((issue) => {
  /** @type {Issue} */
  const shown = { ...issue, path: issue.path ?? [], message: messageOf(issue) };
  for (const name of ['input', 'continue', 'wordings']) delete shown[name]; // The input may be a secret.
  return guarded(shown);
});

class ZodError extends Error {
  /** @param {Issue[]} issues */
  constructor(issues) {
    super(JSON.stringify(issues, (_, part) => (typeof part === 'bigint' ? String(part) : part), 2));
    this.name = 'ZodError';
    this.issues = issues;
  }
}
without('error', ZodError.prototype, ['format', 'flatten', 'addIssue', 'addIssues', 'isEmpty']);

module.exports = { kindOf, worded, ZodError };
