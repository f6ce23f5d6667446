// A service that uses eureka-js-client. Usage: driver.js URL PORT LEASE_SECONDS full|delta
const http = require('http');
const { Eureka } = require('eureka-js-client');

const [url, port, leaseSeconds, mode] = process.argv.slice(2);

const client = new Eureka({
  shouldUseDelta: mode === 'delta',
  eureka: {
    serviceUrls: { default: [`${url}apps/`] },
    heartbeatInterval: 1000,
    registryFetchInterval: 1000,
  },
  instance: {
    app: 'driver',
    hostName: 'localhost',
    ipAddr: '127.0.0.1',
    port: { $: Number(port), '@enabled': true },
    vipAddress: 'driver',
    dataCenterInfo: {
      '@class': 'com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo',
      name: 'MyOwn',
    },
    leaseInfo: { renewalIntervalInSecs: 1, durationInSecs: Number(leaseSeconds) },
  },
});

function getDiscoveredServices() {
  const getUrls = (vip) => client.getInstancesByVipAddress(vip)
    .filter((instance) => instance.status === 'UP')
    .map((instance) => `http://${instance.hostName}:${instance.port.$}`);
  return Object.fromEntries(Object.keys(client.cache.vip).map((vip) => [vip, getUrls(vip)]));
}

client.logger.level('error');
client.start((error) => {
  if (error) throw error;
  http.createServer((_, response) => response.end(JSON.stringify(getDiscoveredServices())))
    .listen(port, '127.0.0.1');
});

process.on('SIGTERM', () => client.stop((error) => {
  if (error) throw error;
  process.exit(0);
}));
