// The string formats. The engine compiles a regular expression literal along with its file, so patterns are strings.
const { options } = require('../refusal.js');
const { report } = require('../parse.js');
const checks = require('../checks.js');

/** @type {Record<string, RegExp>} */
const compiled = {};

/** @type {(pattern: string, text: string) => boolean} */
const is = (pattern, text) => (compiled[pattern] ??= new RegExp(`^(?:${pattern})$`)).test(text);

/** @type {(text: string, max: number) => boolean} */
const isDecimal = (text, max) => is('0|[1-9]\\d*', text) && Number(text) <= max;

/** @param {string} text */
function isIPv4(text) {
  const bytes = text.split('.');
  return bytes.length === 4 && bytes.every((byte) => isDecimal(byte, 255));
}

/** @param {string} text */
function isIPv6(text) {
  const tail = text.lastIndexOf(':') + 1;
  const halves = (isIPv4(text.slice(tail)) ? `${text.slice(0, tail)}0:0` : text).split('::');
  const groups = halves.flatMap((half) => (half ? half.split(':') : []));
  const complete = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return complete && groups.every((group) => is('[\\da-fA-F]{1,4}', group));
}

/** @type {(isAddress: TextTest, isPrefix: TextTest) => TextTest} */
const isRangeOf = (isAddress, isPrefix) => (text) => {
  const [address = '', prefix = '', ...more] = text.split('/');
  return more.length === 0 && isAddress(address) && isPrefix(prefix);
};

/**
 * As in zod, any number will do that is not out of range, even 0.5.
 * @param {string} text
 */
const isIPv6Prefix = (text) => String(Number(text)) === text && !(Number(text) < 0 || Number(text) > 128);

/** @param {string} text */
function isEmail(text) {
  const [user = '', domain = '', ...more] = text.split('@');
  const labels = domain.split('.');
  return more.length === 0 && !user.endsWith("'") && user.split('.').every((word) => is("[\\w'+-]+", word)) &&
    labels.length > 1 && is('[a-zA-Z]{2,}', labels.pop() ?? '') &&
    labels.every((label) => label[0] !== '-' && is('[a-zA-Z\\d-]+', label));
}

/** @param {string} text */
function isHostname(text) {
  const name = text.endsWith('.') ? text.slice(0, -1) : text;
  return name.length <= 253 &&
    name.split('.').every((label) => is('[a-zA-Z\\d-]{1,63}', label) && label[0] !== '-' && !label.endsWith('-'));
}

/** @param {string} text */
function isUUID(text) {
  return text.split('-').map((group) => group.length).join() === '8,4,4,4,12' && is('[\\da-fA-F-]+', text) &&
    (is('[0-]+|[f-]+', text) || is('.{14}[1-8].{4}[89abAB].*', text));
}

/** @param {string} text */
function isDate(text) {
  const time = is('\\d{4}-\\d\\d-\\d\\d', text) ? Date.parse(text) : NaN;
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

/** @param {string} text */
const isTime = (text) => is('\\d\\d(:[0-5]\\d)(:[0-5]\\d(\\.\\d+)?)?', text) && text < '24';

/** @param {string} text */
const isDateTime = (text) => is('.{10}T.{8,}Z', text) && isDate(text.slice(0, 10)) && isTime(text.slice(11, -1));

/** @type {Record<string, TextTest>} */
const TESTS = {
  email: isEmail, uuid: isUUID, hostname: isHostname, ipv4: isIPv4, ipv6: isIPv6, date: isDate, time: isTime, datetime: isDateTime,
  cidrv4: isRangeOf(isIPv4, (text) => isDecimal(text, 32)),
  cidrv6: isRangeOf(isIPv6, isIPv6Prefix),
  base64: (text) => text.length % 4 === 0 && is('[a-zA-Z\\d+/]*={0,2}', text),
  base64url: (text) => text.length % 4 !== 1 && is('[\\w-]*', text),
  hex: (text) => is('[\\da-fA-F]*', text),
  lowercase: (text) => is('[^A-Z]*', text),
  uppercase: (text) => is('[^a-z]*', text),
};

/** The formats whose issues have no `origin` in zod. */
const WITHOUT_ORIGIN = ['hostname', 'hex', 'ipv6', 'cidrv6', 'base64', 'base64url'];

/** @type {(params?: Params) => Check} */
const urlCheck = (params) => {
  const { protocol, hostname, abort, error } = options(params, 'abort', 'protocol', 'hostname');
  return (result, parts) => {
    /** @param {object} [details] */
    const refuse = (details) =>
      report(result, { code: 'invalid_format', format: 'url', ...details, continue: !abort }, error, parts.error);
    const text = result.value.trim();
    // For this very pattern zod also wants the slashes, which a URL may lack.
    if (protocol?.source === '^https?$' && !is('https?://[^]*', text.toLowerCase())) return refuse({ note: 'Invalid URL format' });
    if (!URL.canParse(text)) return refuse();
    const url = new URL(text);
    if (hostname && !checks.finds(hostname, url.hostname)) refuse({ note: 'Invalid hostname', pattern: hostname.source });
    if (protocol && !checks.finds(protocol, url.protocol.slice(0, -1))) refuse({ note: 'Invalid protocol', pattern: protocol.source });
    // The output drops the white space that parsing a URL overlooks.
    result.value = text.replaceAll('\t', '').replaceAll('\r', '').replaceAll('\n', '');
  };
};

/** @type {(format: string, params?: Params) => Check} */
const formatCheck = (format, params) => {
  if (format === 'url') return urlCheck(params);
  return checks.text(WITHOUT_ORIGIN.includes(format) ? { format } : { origin: 'string', format }, TESTS[format], params);
};

module.exports = { formatCheck };
