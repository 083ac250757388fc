"""Which new migrations take the same place."""

import pytest

from parallel_issues.lifecycle import migrations
from parallel_issues.model.commit import FileChange


def new(*paths, text=""):
    return migrations.added((FileChange(path, "", "blob") for path in paths), lambda _: text)


@pytest.mark.parametrize(
    ("folder", "one", "same", "other"),
    [
        ("shop/migrations", "0002_cart.py", "0002_2024_rates.py", "0003_cart.py"),
        ("db/migrate", "20240101120000_a.rb", "20240101120000_b.rb", "20240101120001_a.rb"),
        ("src/main/resources/db/migration", "V1_2__a.sql", "V1.2__b.sql", "V1_3__a.sql"),
        ("db/migration/mysql", "V2__a.sql", "V002__b.sql", "V2.1__a.sql"),
        ("alembic/versions", "0002_a.py", "0002_b.py", "0002ab9c_b.py"),
        (
            "prisma/migrations",
            "20240101120000_a/migration.sql",
            "20240101120000_b/migration.sql",
            "20240101120500_b/m.sql",
        ),
        ("db_migrations", "000002_a.up.sql", "2_b.down.sql", "000020_a.up.sql"),
        ("database/migrations", "2024_01_01_120000_a.php", "2024_01_01_120000_b.php", "2024_01_01_120100_a.php"),
        ("migrations", "2024-01-01-120000_a/up.sql", "2024-01-01-120000_b/up.sql", "2024-01-02-120000_b/up.sql"),
        ("migrations", "000002_1_a.sql", "000002_2_b.sql", "000003_1_a.sql"),
        ("migrations", "m240101_120000_a.php", "m240101_120000_b.php", "m240101_120001_a.php"),
        ("src/Migrations", "1700000000000-A.ts", "1700000000000-B.ts", "1700000000001-A.ts"),
        ("migrations/2024", "001_a.sql", "001_b.sql", "002_a.sql"),
        ("drizzle", "0002_a.sql", "0002_b.sql", "meta/0002_snapshot.json"),
    ],
)
def test_the_same_number_in_one_folder_collides(folder, one, same, other):
    mine = new(f"{folder}/{one}")

    assert migrations.rivals(mine, new(f"{folder}/{same}"))
    assert not migrations.rivals(mine, new(f"{folder}/{other}", f"other/{folder}/{same}"))


@pytest.mark.parametrize(
    "path",
    [
        "docs/0002_a.sql",
        "docs/migrations/2.0-api.md",
        "migrations/__init__.py",
        "migrations/2024/seed.sql",
        "2_migrate.py",
    ],
)
def test_other_files_take_no_place(path):
    assert not new(path)


def test_an_edited_migration_takes_no_place():
    assert not migrations.added([FileChange("migrations/0002_a.py", "old", "new")], lambda _: "")


def test_alembic_revisions_that_follow_the_same_one_collide():
    def revision(name, after):
        return new(f"migrations/versions/{name}.py", text=f"down_revision: Union[str, None] = {after}\n")

    assert migrations.rivals(revision("ae10_a", "'1975'"), revision("b2c3_b", '"1975"'))
    assert not migrations.rivals(revision("ae10_a", "'1975'"), revision("b2c3_b", "'ae10'"))


def test_a_later_task_may_complete_or_squash_a_migration_but_not_take_its_number():
    earlier = new("migrations/0001_a.up.sql")

    assert not migrations.duplicated(new("migrations/0001_a.down.sql", "migrations/0001_squashed_0004.py"), earlier)
    assert migrations.duplicated(new("migrations/0001_b.up.sql"), earlier) == list(earlier)
