// The kinds of variable that several cubes share. Empty text means "not set".
import { z } from 'zod';

/** A user or group. */
export const ACCOUNT = /^[A-Za-z_][\w.-]{0,31}$/;
/** One part of a path. */
export const FILE_NAME = /^\w[\w.@+-]{0,127}$/;
/** A name in the DNS, or an IPv4 address. */
export const HOST_NAME = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?(\.[a-z\d]([a-z\d-]{0,61}[a-z\d])?)*$/i;
/** A web address without credentials or query. */
export const WEB_ADDRESS = /^https?:\/\/[\w.:[\]-]+(\/[\w./~%+-]*)?$/;
/** Text without control characters. */
const ONE_LINE = /^[ -~\u00a0-\uffff]+$/;

// sshd ignores a line with an option that it does not know, so a typo would bar the key in silence.
const KEY_FLAG =
  /(no-)?((agent|port|x11)-forwarding|pty|user-rc|touch-required|verify-required)|restrict|cert-authority/;
const KEY_SETTING = /(command|environment|expiry-time|from|permitlisten|permitopen|principals|tunnel)="(\\.|[^"\\])*"/;
const KEY_OPTION = `(${KEY_FLAG.source}|${KEY_SETTING.source})`;
// For text in lower case: with the flag i, compiling this takes longer than all the rest of a plan.
const KEY_OPTIONS = new RegExp(`^${KEY_OPTION}(,${KEY_OPTION})* +`);
const PUBLIC_KEY = /^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d+|sk-[\w-]+@openssh\.com) +AAAA[\w+/]+=*( .*)?$/;

/** What a shell would expand: $NAME, ${NAME}, $(command) or `command`. */
const EXPANSION = /\$[A-Za-z_{(]|`.*`/;
/** A value that is one expansion and nothing else, where a dollar sign among other text is normal. */
const ONLY_EXPANSION = /^(\$[A-Z_][A-Z\d_]*|\$\{.+\}|\$\(.+\)|`.+`)$/;
const NOT_EXPANDED = 'must be the value itself: nopy expands no $NAME, $(command) or `command`';
/** An entry of /etc/shadow: a hash, also with its dollar signs escaped for a shell, or a lock. */
const SHADOW_ENTRY = /^!*\\?\$(\d[a-z]?|g?y|sha1|md5|argon2\w+)\\?\$\S+\$[\w./+=]{20,}$|^[!*]+$/;

/** @typedef {RegExp | ((value: string) => boolean)} Rule */

/** @type {(rule: Rule, value: string) => boolean} */
const obeys = (rule, value) => (typeof rule === 'function' ? rule(value) : rule.test(value));

/**
 * Splits a list that is separated by spaces or commas.
 * @param {string} list
 */
export const words = (list) => list.split(/[\s,]+/).filter(Boolean);

/**
 * A list that is given as an array, or as such text.
 * @param {string | string[]} value
 */
export const items = (value) => (typeof value === 'string' ? words(value) : value);

/**
 * Text that obeys a rule.
 * @param {Rule} rule
 * @param {string} expected what the rule asks for, in words
 */
export const text = (rule, expected) =>
  z.string().superRefine((value, context) => {
    const valid = obeys(rule, value);
    if ((valid ? ONLY_EXPANSION : EXPANSION).test(value)) {
      context.addIssue({ code: 'custom', message: valid ? NOT_EXPANDED : `${NOT_EXPANDED}. Give ${expected}` });
    } else if (!valid) {
      context.addIssue({ code: 'custom', message: `must be ${expected}` });
    }
  });

/**
 * Text that obeys a rule or is empty.
 * @param {Rule} rule
 * @param {string} expected
 */
export const textOrEmpty = (rule, expected) =>
  text((value) => value === '' || obeys(rule, value), expected);

/**
 * Words that each obey a rule.
 * @param {Rule} rule
 * @param {string} expected
 */
export const list = (rule, expected) =>
  text(
    (value) => words(value).every((word) => obeys(rule, word)),
    `${expected}, separated by spaces or commas`,
  );

/**
 * One line with nothing in it that a shell would expand.
 * @param {string} value
 */
export const isPlainLine = (value) => ONE_LINE.test(value) && !EXPANSION.test(value);

/** @param {string} value */
export const isPort = (value) => /^[1-9]\d*$/.test(value) && Number(value) <= 65535;

export const user = () => text(ACCOUNT, 'a user name such as deploy');
export const schedule = () => text(/^[\w*][\w*:,./~+ -]*$/, 'a calendar event such as daily, 03:30 or "Mon *-*-* 06:00"');
export const domains = () =>
  text(
    (value) => words(value).length > 0 && words(value).every((name) => HOST_NAME.test(name.replace(/^(http:\/\/)?(\*\.)?/, ''))),
    'domain names such as app.example.com, separated by spaces or commas',
  ).describe('Domain names of the site, separated by spaces or commas; with http:// for no HTTPS');
export const folderToServe = () => textOrEmpty(/^(\/[\w.@+~ -]+)+\/?$/, 'an absolute path such as /var/www/app').default('');
export const groups = () => list(ACCOUNT, 'group names').default('');
/**
 * The switch with which a removal deletes data too.
 * @param {string} data what it deletes
 */
export const purge = (data) => z.boolean().default(false).describe(`For nopy uninstall: also delete ${data}`);
export const password = () =>
  textOrEmpty(ONE_LINE, 'one line of text')
    .refine(
      (value) => !SHADOW_ENTRY.test(value),
      'must be the password itself, not a hash or a lock from /etc/shadow: the host hashes it',
    )
    .optional();

/** @param {string} line */
const withoutOptions = (line) =>
  line.slice(KEY_OPTIONS.exec(line.replace(/[A-Z]/g, (letter) => letter.toLowerCase()))?.[0].length);

/** @param {string} value */
export const arePublicKeys = (value) =>
  value
    .trim()
    .split(/\s*\n\s*/)
    .every((line) => ONE_LINE.test(line) && PUBLIC_KEY.test(withoutOptions(line)));
export const PUBLIC_KEYS = 'the text of a .pub file, such as "ssh-ed25519 AAAA... name", after any options of sshd';

/** @param {string} value */
const fitsSsid = (value) => encodeURIComponent(value).replace(/%../g, '.').length <= 32;

export const ssid = () =>
  text((value) => ONE_LINE.test(value) && fitsSsid(value), 'one line of 1 to 32 bytes');
export const WIFI_PASSWORD = /^([ -~]{8,63}|[\da-fA-F]{64})$/;
export const WIFI_PASSWORDS = '8 to 63 ASCII characters, or 64 hexadecimal digits';
export const connectionName = () =>
  textOrEmpty(isPlainLine, 'one line of text')
    .default('')
    .describe("Name of NetworkManager's profile; empty for the SSID");
export const wifiInterface = () =>
  textOrEmpty(/^\w[\w.-]{0,14}$/, 'an interface name such as wlan0')
    .default('')
    .describe('Wi-Fi interface; empty for the first one');
