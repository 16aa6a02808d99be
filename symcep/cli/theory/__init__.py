"""`symcep theory`: one subcommand for each further analysis of the paper and its discussion."""

import typer

from symcep.cli.theory import evidence, rules, sequential

command = typer.Typer(
    help="Sequential tests, losses, conditional power, bounds and the discussants' methods.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

command.command()(rules.rules)
command.command()(rules.losses)
command.command()(rules.conditional)
command.command()(rules.ancillary)
command.command()(rules.calibrate)
command.command()(rules.chernoff)
command.command()(sequential.sequential)
command.command()(sequential.monitor)
command.command()(evidence.bounds)
command.command()(evidence.true_nulls)
command.command("range")(evidence.evidence_range)
command.command()(evidence.jeffreys_lindley)
command.command()(evidence.spike_and_slab)
# So that -2 is a number.
command.command(context_settings={"ignore_unknown_options": True})(evidence.line_against_plane)
command.command()(evidence.replication)
