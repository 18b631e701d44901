// Adds up the primes below 100,000 on two groups of servers. On the laptop, in this folder: npx tsx controller.mts
import { connect, type Tunnel } from 'sortie';

const cluster = await connect();
// If this program crashes, the servers stay for `idle`, and the next start finds them again.
const allocation = await cluster.up({}, { file: 'sortie.yaml', idle: '10m' });
const { groups = {} } = await allocation.status();

// The laptop cannot reach the nodes, so each server gets a local address.
const reach = (group: string) => Promise.all(groups[group].map((worker) => allocation.forward(worker)));
const [finders, adders] = await Promise.all([reach('finders'), reach('adders')]);

async function ask<Answer>({ host, port }: Tunnel, question: number[]): Promise<Answer> {
  const response = await fetch(`http://${host}:${port}`, { method: 'POST', body: JSON.stringify(question) });
  return (await response.json()) as Answer;
}

const sums = await Promise.all(
  Array.from({ length: 10 }, async (_, part) => {
    const primes = await ask<number[]>(finders[part % finders.length], [part * 10_000, (part + 1) * 10_000]);
    return ask<number>(adders[part % adders.length], primes);
  }),
);
console.log(sums.reduce((total, sum) => total + sum));

await Promise.all([...finders, ...adders].map((tunnel) => tunnel.close()));
await allocation.down();
await cluster.close();
