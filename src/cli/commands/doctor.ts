import type { Command } from 'commander';
import { print, printJson, type GlobalOptions } from '../output.ts';

const MARKS = { ok: 'ok  ', warning: 'warn', failed: 'FAIL' };

export function register(program: Command): void {
  program
    .command('doctor')
    .description('check the config, ports, disk, exporters and judge, and say how to fix each fault')
    .addHelpText(
      'after',
      '\nThe judge is given ten short test turns, which it bills.\n\nExample:\n  turnmark doctor --config turnmark.yaml',
    )
    .action(async (_options, command: Command) => {
      const { config, output } = command.optsWithGlobals<GlobalOptions>();
      const { allFindings } = await import('../diagnose/doctor.ts');
      const checks = await Array.fromAsync(allFindings(config), (finding) => {
        const { status, check, message, fix } = finding;
        if (output !== 'json') print(`${MARKS[status]}  ${check}: ${message}${fix ? `\n      Fix: ${fix}` : ''}`);
        return finding;
      });
      const ok = checks.every(({ status }) => status !== 'failed');
      if (output === 'json') printJson({ ok, checks });
      if (!ok) process.exitCode = 1;
    });
}
