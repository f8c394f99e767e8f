// The checks that a schema runs on a value of the right type.
const { options } = require('./refusal.js');
const { report, after } = require('./parse.js');

/** @type {(params: Params | undefined, find: (value: any) => Issue | false) => Check} */
const check = (params, find) => {
  const { error, abort } = options(params, 'abort');
  return (result, parts) => {
    const details = find(result.value);
    if (details) report(result, { continue: !abort, ...details }, error, parts.error);
  };
};

/** @type {(origin: string, small: boolean, limit: number, inclusive?: boolean) => Issue} */
const outOfRange = (origin, small, limit, inclusive = true) =>
  ({ origin, code: small ? 'too_small' : 'too_big', [small ? 'minimum' : 'maximum']: limit, inclusive });

/** @type {(relation: '>=' | '<=' | '==', limit: number, params?: Params) => Check} */
const length = (relation, limit, params) => {
  const measure = check(params, (value) => {
    const origin = typeof value === 'string' ? 'string' : Array.isArray(value) ? 'array' : 'unknown';
    const size = (origin === 'string' ? [...value] : value).length;
    if (relation === '>=' ? size >= limit : relation === '<=' ? size <= limit : size === limit) return false;
    if (relation === '==') return { ...outOfRange(origin, !(size > limit), limit), exact: true };
    return outOfRange(origin, relation === '>=', limit);
  });
  measure.longest = relation !== '>=' && limit >= 0 ? limit : Infinity;
  return measure;
};

/** @type {(relation: '>' | '>=' | '<' | '<=', limit: number, params?: Params) => Check} */
const bound = (relation, limit, params) => check(params, (n) => {
  const holds = relation === '>' ? n > limit : relation === '>=' ? n >= limit : relation === '<' ? n < limit : n <= limit;
  return !holds && outOfRange('number', relation[0] === '>', limit, relation.length > 1);
});

/** @param {Params} [params] */
const integer = (params) => check(params, (n) => {
  if (Number.isSafeInteger(n)) return false;
  if (!Number.isInteger(n)) return { expected: 'int', format: 'safeint', code: 'invalid_type', continue: false };
  const note = 'Integers must be within the safe integer range.';
  return { ...outOfRange('int', n < 0, Math.sign(n) * Number.MAX_SAFE_INTEGER), note };
});

/** @type {(divisor: number, params?: Params) => Check} */
const multiple = (divisor, params) => check(params, (n) => {
  if (typeof divisor !== 'number') throw new TypeError('multipleOf takes a number');
  // Binary fractions are inexact: 0.3 / 0.1 is not quite 3.
  const times = n / divisor;
  const whole = Math.abs(times - Math.round(times)) < 4 * Number.EPSILON * Math.max(1, Math.abs(times));
  return !whole && { origin: 'number', code: 'not_multiple_of', divisor };
});

/** @type {(details: object, test: TextTest, params?: Params) => Check} */
const text = (details, test, params) => check(params, (value) => !test(value) && { code: 'invalid_format', ...details });

/** @type {(pattern: RegExp, value: string) => boolean} */
const finds = (pattern, value) => {
  pattern.lastIndex = 0;
  return pattern.test(value);
};

/** @type {(test: (value: any) => unknown, params?: Params) => Check} */
const refinement = (test, params) => {
  const { error, abort, path = [], params: details } = options(params, 'abort', 'path', 'params');
  return (result, parts) => {
    const input = result.value;
    return after(test(input), (passed) => passed || report(result,
      { code: 'custom', input, path: [...path], continue: !abort, ...(details && { params: details }) }, error, parts.error));
  };
};

module.exports = { length, bound, integer, multiple, text, finds, refinement };
