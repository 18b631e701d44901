// The built-in presets. Each is a file in presets/, written from public documentation and not tried on its site.
import beluga from './presets/beluga.json' with { type: 'json' };
import cedar from './presets/cedar.json' with { type: 'json' };
import fir from './presets/fir.json' with { type: 'json' };
import frontier from './presets/frontier.json' with { type: 'json' };
import graham from './presets/graham.json' with { type: 'json' };
import killarney from './presets/killarney.json' with { type: 'json' };
import mila from './presets/mila.json' with { type: 'json' };
import narval from './presets/narval.json' with { type: 'json' };
import nibi from './presets/nibi.json' with { type: 'json' };
import perlmutter from './presets/perlmutter.json' with { type: 'json' };
import rorqual from './presets/rorqual.json' with { type: 'json' };
import tamia from './presets/tamia.json' with { type: 'json' };
import trillium from './presets/trillium.json' with { type: 'json' };
import trilliumGpu from './presets/trillium-gpu.json' with { type: 'json' };
import vulcan from './presets/vulcan.json' with { type: 'json' };

interface Preset {
  /** A cluster's keys, as in the user's config. They are validated when the preset is used. */
  config: object;
  /** Where the facts are from. */
  sources?: string[];
  /** The site has been retired, and this is the preset of its successor. */
  replacedBy?: string;
}

export const PRESETS: Record<string, Preset> = {
  mila,
  narval,
  fir,
  nibi,
  rorqual,
  trillium,
  'trillium-gpu': trilliumGpu,
  killarney,
  tamia,
  vulcan,
  perlmutter,
  frontier,
  beluga,
  cedar,
  graham,
};

/** What to tell someone who uses the preset of a retired site. */
export function retirementNote(preset: string | undefined): string | undefined {
  const successor = preset && PRESETS[preset]?.replacedBy;
  if (!successor) return undefined;
  return `The preset ${preset} is for a cluster that has been retired. For its successor, use the preset ${successor}.`;
}
