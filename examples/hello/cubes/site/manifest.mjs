import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  name: 'A small static site',
  schema: z.object({
    OUT: z.string().min(1).default('out').describe('The folder of the site, absolute or within this project'),
    NAME: z.string().min(1).default('Hello').describe('The name of the site'),
    PRIVATE: z.boolean().default(true).describe('Keep search engines out'),
  }),
  dependencies: ({ OUT, NAME, PRIVATE }) => [
    ['page', { OUT, PAGE: 'index', TITLE: NAME }],
    ['page', { OUT, PAGE: 'about', TITLE: `About ${NAME}` }],
    PRIVATE && ['robots', { OUT }],
  ],
  after: [({ exec }, { OUT }) => exec('sitemap', { OUT, PAGES: ['index', 'about'] })],
});
