// Runs a value through a schema. The order of steps is zod's, down to which of them wait for a promise,
// because that decides which option of a union wins and in what order an object gets its keys.
const { closed } = require('./refusal.js');

/** @type {<T, U>(value: Eventual<T>, next: (value: T) => Eventual<U>) => Eventual<U>} */
const after = (value, next) => (value instanceof Promise ? value.then(next) : next(value));

/** @type {<T, U>(values: Eventual<T>[], next: (values: T[]) => U) => Eventual<U>} */
const afterAll = (values, next) =>
  (values.some((value) => value instanceof Promise) ? Promise.all(values).then(next) : next(/** @type {any} */ (values)));

/** @type {<T>(value: T, sync: boolean) => T} */
const inTime = (value, sync) => {
  if (sync && value instanceof Promise) throw new Error('the schema is asynchronous\nuse parseAsync');
  return value;
};

/** @param {unknown} value */
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** @param {any} value */
const isPlain = (value) => isObject(value) && (typeof value.constructor !== 'function' || value.constructor === Object);

/** @type {(result: Result, details: Issue, ...wordings: (Wording | undefined)[]) => Result} */
const report = (result, details, ...wordings) => {
  result.issues.push({ input: result.value, ...details, wordings });
  return result;
};

/** @type {(result: Result, expected: string, parts: Parts) => Result} */
const wrongType = (result, expected, { error }) => {
  const received = expected === 'number' && typeof result.value === 'number' && { received: String(result.value) };
  return report(result, { expected, code: 'invalid_type', ...received }, error);
};

/** @type {(result: Result, keys: string[], input: object, parts: Parts) => Result} */
const unknownKeys = (result, keys, input, { error }) =>
  (keys.length > 0 ? report(result, { code: 'unrecognized_keys', keys, input, continue: true }, error) : result);

/** @param {Result} result */
const stopped = (result) => result.halted || result.issues.some((issue) => issue.continue !== true);

/** @type {(parent: Result, key: PropertyKey, child: Result, name?: PropertyKey) => void} */
const adopt = (parent, key, child, name = key) => {
  for (const issue of child.issues) parent.issues.push({ ...issue, path: [key, ...(issue.path ?? [])] });
  parent.value[name] = child.value;
};

/** @type {(result: Result, defaults: object, wording?: Wording) => Parameters<Callback>[1]} */
const contextOf = (result, defaults, wording) => closed('ctx', {
  get value() { return result.value; },
  set value(value) { result.value = value; },
  addIssue(issue) {
    if (typeof issue === 'string') report(result, { code: 'custom', message: issue });
    else report(result, { ...defaults, ...issue, code: issue.code ?? 'custom', ...(issue.fatal && { continue: false }) }, wording);
  },
});

const NEEDED = 0, OPTIONAL = 1, DEFAULTED = 2;

/**
 * How a schema takes a missing key or item.
 * @type {(schema: Parsable) => number}
 */
const whenMissing = ({ _parts: parts }) => {
  switch (parts.type) {
    case 'default': case 'prefault': return DEFAULTED;
    case 'optional': case 'catch': return Math.max(OPTIONAL, whenMissing(parts.innerType));
    case 'transform': return OPTIONAL;
    case 'nullable': case 'readonly': case 'pipe': return whenMissing(parts.innerType ?? parts.in);
    case 'union': return Math.max(NEEDED, ...parts.options.map(whenMissing));
    default: return NEEDED;
  }
};

/** @type {(schema: Parsable) => boolean} */
const mayStayMissing = ({ _parts: parts }) => {
  if (['nullable', 'readonly', 'catch', 'pipe'].includes(parts.type)) return mayStayMissing(parts.innerType ?? parts.out);
  return parts.type === 'union' ? parts.options.some(mayStayMissing) : parts.type === 'optional';
};

/**
 * Whether a missing key or item is left out, whatever its schema made of undefined.
 * @type {(schema: Parsable, child: Result) => boolean}
 */
const staysMissing = (schema, child) => mayStayMissing(schema) &&
  (whenMissing(schema) === OPTIONAL || (whenMissing(schema) === DEFAULTED && child.issues.length > 0));

/** @type {(result: Result, input: any, key: string, schema: Parsable, sync: boolean) => Eventual<void>} */
const parseKey = (result, input, key, schema, sync) => after(start(schema, input[key], sync), (child) => {
  if (key in input) return adopt(result, key, child);
  if (staysMissing(schema, child)) return;
  const missing = whenMissing(schema);
  if (missing === NEEDED && child.issues.length === 0) {
    report(child, { code: 'invalid_type', expected: 'nonoptional', input: undefined });
  }
  adopt(result, key, child);
  const kept = child.value !== undefined ? missing !== NEEDED : missing === DEFAULTED && !mayStayMissing(schema);
  if (!kept) delete result.value[key];
});

/** @type {(accepts: (value: unknown) => boolean) => Parser} */
const scalar = (accepts) => (parts, result) => {
  try {
    if (parts.coerce) result.value = parts.coerce(result.value);
  } catch { /* The value stays as it is, and is refused for its type. */ }
  return accepts(result.value) ? result : wrongType(result, parts.type, parts);
};

/** @type {Parser} */
const choice = ({ values, error }, result) =>
  (values.includes(result.value) ? result : report(result, { code: 'invalid_value', values }, error));

/** @type {Record<string, Parser>} */
const PARSERS = {
  string: scalar((value) => typeof value === 'string'),
  number: scalar(Number.isFinite),
  boolean: scalar((value) => typeof value === 'boolean'),
  null: scalar((value) => value === null),
  never: scalar(() => false),
  any: (_, result) => result,
  unknown: (_, result) => result,
  enum: choice,
  literal: choice,

  array(parts, result, sync) {
    const input = result.value;
    if (!Array.isArray(input)) return wrongType(result, 'array', parts);
    result.value = [];
    const items = [...input].map((item, i) => after(start(parts.element, item, sync), (child) => adopt(result, i, child)));
    return afterAll(items, () => result);
  },

  object(parts, result, sync) {
    const { shape, catchall } = parts;
    const input = result.value;
    if (!isObject(input)) return wrongType(result, 'object', parts);
    result.value = {};
    /** @type {(keys: string[], schema?: Parsable) => Eventual<void>[]} */
    const parseKeys = (keys, schema) =>
      keys.map((key) => (key === '__proto__' ? undefined : parseKey(result, input, key, schema ?? shape[key], sync)));
    const fields = parseKeys(Object.keys(shape));
    const others = [];
    if (catchall) for (const key in input) if (!Object.hasOwn(shape, key)) others.push(key);
    if (catchall?._parts.type === 'never') unknownKeys(result, others, input, parts);
    else fields.push(...parseKeys(others, catchall));
    return afterAll(fields, () => result);
  },

  optional({ innerType }, result, sync) {
    if (result.value !== undefined) return run(innerType, result, sync);
    if (whenMissing(innerType) !== DEFAULTED) return result;
    return after(start(innerType, undefined, sync), (filled) =>
      Object.assign(result, { value: filled.issues.length === 0 ? filled.value : undefined }));
  },

  nullable: ({ innerType }, result, sync) => (result.value === null ? result : run(innerType, result, sync)),

  default: (parts, result, sync) => after(result.value === undefined ? result : run(parts.innerType, result, sync), (inner) => {
    if (inner.value === undefined) inner.value = parts.defaultValue;
    return inner;
  }),

  transform: ({ transform }, result) =>
    after(transform(result.value, contextOf(result, {})), (value) => Object.assign(result, { value })),

  pipe: (parts, result, sync) => after(run(parts.in, result, sync), (first) => {
    parts.between?.(first);
    if (first.issues.some((issue) => issue.code !== 'unrecognized_keys')) return Object.assign(first, { halted: true });
    return run(parts.out, { value: first.value, issues: first.issues }, sync);
  }),
};

/**
 * Refuses an array that is too long without a look at its items, if only lengths are checked before that.
 * @type {(schema: Parsable, result: Result) => Result | undefined}
 */
const refuseLongArray = ({ _parts: parts, _checks: checks }, result) => {
  if (parts.type !== 'array' || !Array.isArray(result.value)) return undefined;
  const first = checks.find(({ longest = -1 }) => result.value.length > longest);
  if (first?.longest === undefined) return undefined;
  first(result, parts);
  result.issues[result.issues.length - 1].continue = false;
  return result;
};

/** @type {(schema: Parsable, result: Result, sync: boolean) => Eventual<Result>} */
const runChecks = ({ _parts: parts, _checks: checks }, result, sync) => {
  /** @type {Promise<void> | undefined} */
  let pending;
  let stop = false;
  for (const check of checks) {
    if (!pending) stop = result.issues.length > 0 && stopped(result);
    // A length is worth reporting beside other faults, unless one of them asked to abort.
    const skip = check.longest === undefined ? stop
      : result.value?.length === undefined || result.halted || result.issues.some((issue) => issue.continue === false);
    if (skip) continue;
    const outcome = inTime(check(result, parts), sync);
    if (pending || outcome instanceof Promise) pending = Promise.resolve(pending).then(async () => { await outcome; });
  }
  return pending ? pending.then(() => result) : result;
};

/** @type {(schema: Parsable, result: Result, sync: boolean) => Eventual<Result>} */
const run = (schema, result, sync) => {
  const parts = schema._parts;
  const parser = PARSERS[parts.type] ?? require('./lazy/composites.js')[parts.type];
  if (schema._checks.length === 0) return parser(parts, result, sync);
  const parsed = refuseLongArray(schema, result) ?? parser(parts, result, sync);
  return after(inTime(parsed, sync), (typed) => runChecks(schema, typed, sync));
};

/** @type {(schema: Parsable, value: unknown, sync: boolean) => Eventual<Result>} */
const start = (schema, value, sync) => run(schema, { value, issues: [] }, sync);

module.exports = {
  start, run, after, afterAll, inTime, isObject, isPlain, report, wrongType, unknownKeys, stopped, adopt, contextOf,
  NEEDED, whenMissing, mayStayMissing, staysMissing,
};
