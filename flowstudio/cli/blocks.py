"""The `blocks` command."""

import click

from flowstudio.cli.common import EXIT_FAILED, print_json, say
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.reference import block_reference, flow_schema
from flowstudio.service.plugins import blocks_folder, plugin_problems


@click.command()
@click.option("--markdown", is_flag=True, help="Print the reference of every block and its fields.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a flow file.")
@click.pass_context
def blocks(ctx: click.Context, markdown: bool, schema: bool) -> None:
    """Lists the blocks, your own included. Exits 1 if one of yours cannot be loaded."""
    if schema:
        print_json(flow_schema())
    elif markdown:
        click.echo(block_reference().encode(), nl=False)
    else:
        for block in CATALOG:
            say(f"{block.type:<20} {block.title:<22} {block.family}")
        say(f"\nYour own blocks go in {blocks_folder()}")
    ctx.exit(EXIT_FAILED if plugin_problems() else 0)
