import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { items, list, purge, schedule, text, words } from 'nopy:cubekit';

/** @param {string} value */
const isRepository = (value) =>
  /^(\/.|(sftp|rest|s3|b2|azure|gs|swift|rclone):)[ -~]*$/.test(value) && !/:\/\/[^/@]*:[^/]*@/.test(value);

const texts = () => z.union([z.string(), z.array(z.string())]).default('');

/** @type {(count: number, what: string) => z.ZodType<number>} */
const keep = (count, what) => z.number().int().min(0).default(count).describe(`Keep the last snapshot of this many ${what}`);

export default Manifest({
  id: 'backup:restic',
  name: 'Back up folders and databases on a timer',
  secrets: ['RESTIC_PASSWORD', 'REPOSITORY_ENV'],
  schema: z
    .object({
      BACKUP: text(/^[a-z\d][a-z\d_-]{0,63}$/, 'a short name in lower case, such as nightly')
        .default('main')
        .describe('Name of the backup, to tell several on one host apart'),
      REPOSITORY: text(
        isRepository,
        "an absolute path or one of restic's addresses, without a password; that goes in the secret REPOSITORY_ENV",
      ).describe('Where the snapshots go, such as /srv/backup or s3:s3.example.com/bucket'),
      RESTIC_PASSWORD: text(/^[^\0]+$/, 'some text').describe('Encrypts the repository; without it, nothing can be restored'),
      REPOSITORY_ENV: z
        .record(z.string().regex(/^[A-Za-z_]\w*$/), z.string())
        .optional()
        .describe('Environment variables for restic, such as AWS_SECRET_ACCESS_KEY, as an object'),
      PATHS: texts()
        .refine((value) => items(value).every((path) => /^\/.*$/.test(path)), 'must be absolute paths')
        .describe('Folders and files: an array, or separated by spaces or commas'),
      EXCLUDE_PATHS: texts().describe("Patterns of restic's --exclude, likewise"),
      DATABASES: list(/^[A-Za-z_][\w-]{0,62}$/, 'names of databases')
        .default('')
        .describe("Databases of the host's PostgreSQL to dump"),
      SCHEDULE: schedule()
        .default('daily')
        .describe("When to back up, as systemd's OnCalendar"),
      KEEP_LAST: z.number().int().min(1).default(3).describe('Keep this many of the latest snapshots'),
      KEEP_DAILY: keep(7, 'days'),
      KEEP_WEEKLY: keep(4, 'weeks'),
      KEEP_MONTHLY: keep(6, 'months'),
      PURGE: purge("this backup's snapshots"),
    })
    .refine((vars) => items(vars.PATHS).length + words(vars.DATABASES).length > 0, {
      path: ['PATHS'],
      message: 'must name something to back up, unless DATABASES does',
    }),
});
