// Bundles the console's page beside the compiled server that serves it.
import { build } from 'esbuild';

await build({
  entryPoints: ['app.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `cli/console/web/${file}`),
  outdir: 'dist/cli/console/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
});
