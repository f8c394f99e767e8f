import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { OUT } from '../out.mjs';

export default Manifest({
  name: 'A small static site',
  schema: z.object({
    OUT,
    NAME: z.string().min(1).default('Hello').describe('The name of the site'),
    PRIVATE: z.boolean().default(true).describe('Keep search engines out'),
  }),
  dependencies: (vars) => [
    ['page', { PAGE: 'index', TITLE: vars.NAME }],
    ['page', { PAGE: 'about', TITLE: `About ${vars.NAME}` }],
    ...(vars.PRIVATE ? ['robots'] : []),
  ],
  after: [({ exec }) => exec('sitemap', { PAGES: ['index', 'about'] })],
});
