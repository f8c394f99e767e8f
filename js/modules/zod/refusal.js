// What the module lacks is an error, so that it never gives another result than zod.

/** @param {string} what */
function unsupported(what) {
  const error = new Error(
    `${what} is not in nopy's built-in schema module\ninstall zod in the project to use it: npm install zod`,
  );
  Promise.reject(error); // Unhandled, it fails the call even if the manifest catches the error and goes on.
  return error;
}

/** Names that promises, JSON, bundlers and nopy look for on any value. */
const PROBED = ['then', 'toJSON', '__esModule', 'shape', '_parts'];

/**
 * Makes reading a missing name an error. The trap is a prototype because a bundler's copy of a
 * module keeps only that and the own properties.
 * @type {<T extends object>(owner: string, object: T) => T}
 */
const closed = (owner, object) => Object.setPrototypeOf(object, new Proxy({}, {
  get(base, name, receiver) {
    if (typeof name === 'symbol' || name in base || PROBED.includes(name)) return Reflect.get(base, name, receiver);
    throw unsupported(`${owner}.${name}`);
  },
}));

/**
 * Makes reading one of the given names an error.
 * @type {<T extends object>(owner: string, object: T, names: string[]) => T}
 */
const without = (owner, object, names) => {
  for (const name of names) Object.defineProperty(object, name, { get() { throw unsupported(`${owner}.${name}`); } });
  return object;
};

/**
 * Brings every spelling of a custom message to `error`, and refuses options that are not `known`.
 * @type {(params: Params | undefined, ...known: string[]) => Options}
 */
const options = (params, ...known) => {
  if (!params) return {};
  if (typeof params === 'string') return { error: params };
  if (typeof params === 'function') throw unsupported('a function in place of options');
  const { message, error, ...rest } = params;
  const unknown = Object.keys(rest).find((name) => !known.includes(name));
  if (unknown) throw unsupported(`the option "${unknown}"`);
  if (message !== undefined && error !== undefined) throw new Error('give "message" or "error", not both');
  return { ...rest, error: error ?? message };
};

module.exports = { unsupported, closed, without, options };
