import { render } from 'preact';
import { App } from './app/app.tsx';

// The browser would restore the position before the view has been loaded.
history.scrollRestoration = 'manual';
render(<App />, document.body);
