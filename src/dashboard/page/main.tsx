import { render } from 'preact';
import { App } from './app.js';
import { leaveFieldOnEscape } from './components/keys.js';
import '@xterm/xterm/css/xterm.css';
import './styles/base.css';
import './styles/components.css';
import './styles/runs.css';
import './styles/run.css';
import './styles/sweep.css';
import './styles/clusters.css';
import './styles/compare.css';

addEventListener('keydown', leaveFieldOnEscape);
render(<App />, document.body);
