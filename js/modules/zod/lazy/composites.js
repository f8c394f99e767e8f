// The parsers of the types that few manifests use.
const { closed } = require('../refusal.js');
const {
  start, run, after, afterAll, inTime, isObject, isPlain, report, wrongType, unknownKeys, stopped, adopt,
  NEEDED, whenMissing, mayStayMissing, staysMissing,
} = require('../parse.js');

/** @type {(issues: Issue[]) => Issue[]} */
const worded = (issues) => require('./wording.js').worded(issues);

/**
 * Every value that a schema accepts, if they can be listed.
 * @type {(schema: Parsable) => unknown[] | undefined}
 */
const valuesOf = ({ _parts: parts }) => {
  if (parts.type === 'null') return [null];
  if (parts.type === 'union') return parts.options.every(valuesOf) ? parts.options.flatMap(valuesOf) : undefined;
  const inner = parts.innerType ?? parts.in;
  const values = inner ? valuesOf(inner) : parts.values;
  if (parts.type === 'nonoptional') return values?.filter((/** @type {unknown} */ value) => value !== undefined);
  if (parts.type === 'optional') return values && [...values, undefined];
  return parts.type === 'nullable' ? values && [...values, null] : values;
};

/**
 * Maps each value of the discriminator to its option, and to null where several options may lack it.
 * @param {Parts} parts
 */
function optionsByValue({ options, discriminator }) {
  /** @type {Map<unknown, Parsable | null>} */
  const byValue = new Map();
  for (const option of options) {
    const field = option._parts.shape[discriminator];
    const listed = valuesOf(field);
    const values = new Set(listed && whenMissing(field) !== NEEDED ? [...listed, undefined] : listed);
    if (values.size === 0) throw new Error(`the discriminator "${discriminator}" must be a literal or an enum`);
    for (const value of values) {
      if (byValue.has(value) && value !== undefined) throw new Error(`two options have the same "${discriminator}"`);
      byValue.set(value, byValue.has(value) ? null : option);
    }
  }
  return byValue;
}

/** @type {Parser} */
const discriminate = (parts, result, sync) => {
  if (!isObject(result.value)) return wrongType(result, 'object', parts);
  const { discriminator, error } = parts;
  const byValue = optionsByValue(parts);
  const option = byValue.get(result.value[discriminator]);
  if (option) return run(option, result, sync);
  const options = [...byValue.keys()].filter((value) => byValue.get(value));
  const details = { errors: [], note: 'No matching discriminator', discriminator, options, path: [discriminator] };
  return report(result, { code: 'invalid_union', ...details }, error);
};

const CLASH = Symbol('clash');

/**
 * Joins the outputs of an intersection's sides, or gives CLASH where they disagree.
 * @type {(left: any, right: any) => any}
 */
const join = (left, right) => {
  if (left === right || (left instanceof Date && right instanceof Date && +left === +right)) return left;
  const lists = Array.isArray(left) && Array.isArray(right) && left.length === right.length;
  if (!lists && !(isPlain(left) && isPlain(right))) return CLASH;
  const joined = lists ? [...left] : { ...left, ...right };
  delete joined.__proto__;
  for (const key of Object.keys(joined).filter((name) => Object.hasOwn(left, name) && Object.hasOwn(right, name))) {
    if ((joined[key] = join(left[key], right[key])) === CLASH) return CLASH;
  }
  return joined;
};

/** @type {(issue: Issue) => string[]} */
const refusedKeys = ({ code, keys, origin, path = [] }) => {
  if (code === 'unrecognized_keys' && path.length === 0) return keys;
  return code === 'invalid_key' && origin === 'record' && path.length === 1 ? [String(path[0])] : [];
};

/**
 * A key is wrong for an intersection only if both sides refuse it.
 * @type {(left: Issue[], right: Issue[]) => Issue[]}
 */
const joinIssues = (left, right) => {
  const all = [...left, ...right];
  const byBoth = [...new Set(left.flatMap(refusedKeys))].filter((key) => right.flatMap(refusedKeys).includes(key));
  const unknown = all.find((issue) => issue.code === 'unrecognized_keys' && refusedKeys(issue).length > 0);
  const keys = byBoth.filter((key) => unknown?.keys.includes(key));
  return [
    ...all.filter((issue) => refusedKeys(issue).length === 0),
    ...(unknown && keys.length > 0 ? [{ ...unknown, keys }] : []),
    ...byBoth.filter((key) => !keys.includes(key))
      .flatMap((key) => all.find((issue) => issue.code === 'invalid_key' && refusedKeys(issue)[0] === key) ?? []),
  ];
};

/** @type {Record<string, Parser>} */
module.exports = {
  prefault(parts, result, sync) {
    if (result.value === undefined) result.value = parts.defaultValue;
    return run(parts.innerType, result, sync);
  },

  nonoptional: (parts, result, sync) => after(run(parts.innerType, result, sync), (inner) =>
    (inner.value === undefined && inner.issues.length === 0 ? wrongType(inner, 'nonoptional', parts) : inner)),

  readonly: ({ innerType }, result, sync) => after(run(innerType, result, sync), (inner) => {
    Object.freeze(inner.value);
    return inner;
  }),

  catch: ({ innerType, fallback }, result, sync) => after(start(innerType, result.value, sync), ({ value, issues }) => {
    const input = result.value;
    result.value = issues.length === 0 ? value : fallback(closed('ctx', { value: input, input, error: { issues: worded(issues) } }));
    return result;
  }),

  union(parts, result, sync) {
    if (parts.discriminator !== undefined) return discriminate(parts, result, sync);
    if (parts.options.length === 1) return run(parts.options[0], result, sync);
    const attempts = [];
    for (const option of parts.options) {
      const attempt = start(option, result.value, sync);
      if (!(attempt instanceof Promise) && attempt.issues.length === 0) return attempt;
      attempts.push(attempt);
    }
    return afterAll(attempts, (outcomes) => {
      const passed = outcomes.find(({ issues }) => issues.length === 0);
      if (passed) return Object.assign(result, { value: passed.value });
      // When only one option has the right type, its complaints say more than "invalid input".
      const close = outcomes.filter((outcome) => !stopped(outcome));
      if (close.length === 1) return close[0];
      return report(result, { code: 'invalid_union', errors: outcomes.map(({ issues }) => worded(issues)) }, parts.error);
    });
  },

  intersection: (parts, result, sync) =>
    afterAll([start(parts.left, result.value, sync), start(parts.right, result.value, sync)], ([left, right]) => {
      result.issues.push(...joinIssues(left.issues, right.issues));
      const value = join(left.value, right.value);
      if (value !== CLASH) result.value = value;
      else if (!stopped(result)) throw new Error('the two sides of an intersection give different values');
      return result;
    }),

  tuple(parts, result, sync) {
    const { rest, error } = parts;
    /** @type {Parsable[]} */
    const items = parts.items;
    const input = result.value;
    if (!Array.isArray(input)) return wrongType(result, 'tuple', parts);
    result.value = [];
    const size = { inclusive: true, input, origin: 'array' };
    const minimum = items.findLastIndex((item) => whenMissing(item) === NEEDED) + 1;
    if (!rest && input.length < minimum) return report(result, { code: 'too_small', minimum, ...size }, error);
    if (!rest && input.length > items.length) report(result, { code: 'too_big', maximum: items.length, ...size }, error);

    /** @type {Result[]} */
    const children = [];
    const steps = items.map((item, i) => after(start(item, input[i], sync), (child) => { children[i] = child; }));
    for (let i = items.length; rest && i < input.length; i++) {
      steps.push(after(start(rest, input[i], sync), (child) => adopt(result, i, child)));
    }
    return afterAll(steps, () => {
      const kept = Math.max(input.length, items.findLastIndex((item) => !mayStayMissing(item)) + 1);
      for (const [i, child] of children.entries()) {
        if (i >= kept && (child.issues.length > 0 || staysMissing(items[i], child))) break;
        adopt(result, i, child);
      }
      while (result.value.length > kept && result.value.at(-1) === undefined) result.value.pop();
      return result;
    });
  },

  record(parts, result, sync) {
    const input = result.value;
    if (!isPlain(input)) return wrongType(result, 'record', parts);
    result.value = {};
    const listed = /** @type {string[] | undefined} */ (valuesOf(parts.keyType));
    const required = listed && [...new Set(listed)].filter((key) => ['string', 'number'].includes(typeof key));
    const entries = (required ?? Object.keys(input)).filter((key) => key !== '__proto__').map((key) => {
      const { value: name, issues } = /** @type {Result} */ (inTime(start(parts.keyType, key, sync), true));
      if (issues.length > 0) {
        report(result, { code: 'invalid_key', origin: 'record', issues: worded(issues), input: key, path: [key] }, parts.error);
      }
      if (issues.length > 0 || name === '__proto__') return undefined;
      return after(start(parts.valueType, input[key], sync), (child) => adopt(result, key, child, name));
    });
    if (required) unknownKeys(result, Object.keys(input).filter((key) => !required.map(String).includes(key)), input, parts);
    return afterAll(entries, () => result);
  },
};
