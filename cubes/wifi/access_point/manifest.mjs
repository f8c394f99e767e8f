import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import {
  WIFI_PASSWORD,
  WIFI_PASSWORDS,
  connectionName,
  ssid,
  text,
  wifiInterface,
} from 'nopy:cubekit';

/** @param {string} value */
const isGateway = (value) => z.ipv4().safeParse(value.replace(/\/([89]|[12]\d|30)$/, '')).success;

export default Manifest({
  id: 'net:wifi:access-point',
  name: 'Offer a Wi-Fi access point',
  secrets: ['PASSWORD'],
  schema: z.object({
    SSID: ssid().describe('Name of the network'),
    PASSWORD: text(WIFI_PASSWORD, WIFI_PASSWORDS).describe('Its WPA2 password'),
    BAND: text(/^((2\.4|5) ?(GHz)?|bg|a)$/i, '2.4GHz or 5GHz')
      .default('2.4GHz')
      .describe('Frequency band: 2.4GHz or 5GHz'),
    AP_IP: text(isGateway, 'an IPv4 address such as 192.168.50.1 or 192.168.50.1/24')
      .default('192.168.50.1')
      .describe("The host's address in the new network; a /24 unless it says otherwise"),
    CONNECTION_NAME: connectionName(),
    INTERFACE: wifiInterface(),
  }),
});
