"""`sightwise doctor`."""

from sightwise.cli import options
from sightwise.cli.defaults import settings_path
from sightwise.cli.printing import print_columns, print_json


def doctor(as_json: options.Json = False) -> None:
    """Show the hardware, the precision that it gets, the models on disk and the missing extras."""
    from sightwise.diagnosis import diagnose

    found, path = diagnose(), settings_path()
    if as_json:
        return print_json(vars(found) | {"settings": path})
    features = ", ".join(found.features) or "no special instructions"
    rows = [
        ("Versions", ", ".join(f"{name} {number}" for name, number in found.versions.items())),
        ("Hardware", f"{found.device} ({features}), {found.cores} cores, {found.memory_gb} GB"),
        (
            "Precision",
            ", ".join(f"{name} for the {part}" for part, name in found.precision.items()),
        ),
        ("Stored data", f"{found.home} ({found.free_gb} GB free)"),
        ("Settings", f"{path}{'' if path.exists() else ' (no such file)'}" if path else "none"),
    ]
    for role, model in found.models.items():
        state = f"{model.gb} GB on disk" if model.gb else "downloads when first needed"
        rows.append((role.capitalize(), f"{model.name}: {state}"))
    missing = {extra: names for extra, names in found.extras.items() if names}
    rows.append(("Extras", ", ".join(e for e in found.extras if e not in missing) or "none"))
    for extra, names in missing.items():
        rows.append(("Missing", f"pip install '.[{extra}]' adds {', '.join(names)}"))
    return print_columns(rows)
