"""`surgeye backup` and `surgeye restore`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surgeye.cli.options import STORE, progress_bar, with_settings

if TYPE_CHECKING:
    from memory_store.backup import Manifest
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*STORE)
def backup(settings: "Settings", folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy every case with its footage, and check the copy. The server can go on running."""
    from memory_store.backup import make_backup
    from surgeye.service import Service

    with Service(settings) as service, progress_bar("Copying") as progress:
        manifest = make_backup(service.store, folder, progress)
    _describe(folder, manifest)
    if manifest.lacking_footage:  # A nightly job must not pass for weeks on a storage disk that is not mounted.
        raise typer.Exit(1)


@app.command()
@with_settings(*STORE)
def restore(
    settings: "Settings",
    folder: Annotated[Path, typer.Argument(help="What `surgeye backup` wrote.")],
    check: Annotated[bool, typer.Option("--check", help="Only check the backup.")] = False,
) -> None:
    """Check a backup, and bring back the cases and footage that are missing. Other cases stay as they are."""
    from memory_store.backup import check_backup, restore_backup
    from surgeye.integrity import set_damaged_files_aside
    from surgeye.service import Service

    _describe(folder, manifest := check_backup(folder))
    if check:
        return
    for path in set_damaged_files_aside(settings):
        typer.echo(f"A damaged database was set aside as {path}.")
    with Service(settings) as service, progress_bar("Restoring") as progress:
        restored = restore_backup(service.store, folder, manifest, progress)
    typer.echo(
        f"Cases restored: {len(restored.added)}. Footage restored: {len(restored.mended)} more. "
        f"Here already, and left as they are: {len(restored.untouched)}."
    )


def _describe(folder: Path, manifest: "Manifest") -> None:
    made = datetime.fromtimestamp(manifest.created_at, UTC)
    typer.echo(f"{folder} is a sound backup from {made:%Y-%m-%d %H:%M} UTC. Cases: {len(manifest.cases)}.")
    if manifest.lacking_footage:
        typer.echo(
            f"The footage of these was missing when it was made: {', '.join(manifest.lacking_footage)}.", err=True
        )
