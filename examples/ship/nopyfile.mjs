import { z } from 'zod';

const schema = z.object({ TARGET: z.string().default('/tmp/nopy-ship').describe('The folder on the host') });

/** @type {import('@bitsquare/nopy').Task[]} */
export default [
  {
    id: 'build',
    name: 'Turn the pages into HTML',
    sources: ['pages/*.txt'],
    generates: ['dist'],
    run: `
      rm -rf dist && mkdir dist
      for page in pages/*.txt; do
        sed '1s|.*|<h1>&</h1>|' "$page" > "dist/$(basename "$page" .txt).html"
      done`,
  },
  {
    id: 'test',
    name: 'Check that each page has a title',
    dependencies: ['build'],
    sources: ['dist'],
    run: 'for page in dist/*; do grep -q "<h1>" "$page" || { echo "$page has no title"; exit 1; }; done',
  },
  { id: 'upload', name: 'Copy the site to the hosts', schema, dependencies: ['test'], deploy: 'upload.py' },
  { id: 'ship', name: 'Upload, and list the result', schema, dependencies: ['upload'], remote: true, run: 'ls -l "$TARGET"' },
  { id: 'clean', name: 'Delete what was built', run: 'rm -rf dist' },
];
