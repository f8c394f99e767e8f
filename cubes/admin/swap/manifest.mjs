import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { text, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'admin:swap',
  name: 'Add a swap file',
  schema: z.object({
    SIZE: textOrEmpty(/^[1-9]\d{0,5}[MG]$/, 'a size such as 512M or 2G')
      .default('')
      .describe('Size in MiB or GiB; empty to keep that of the file, or 1G for a new one'),
    SWAP_FILE: text(/^(?!\/(dev|proc|run|sys|tmp)\/)(\/\w[\w.-]*)+$/, 'the path of a file on a disk, such as /swapfile')
      .default('/swapfile')
      .describe('Path of the swap file'),
  }),
});
