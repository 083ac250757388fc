import pytest

from parallel_issues.lifecycle.diff_guard.secrets import secret_values

RANDOM = "9fK2xQ7mZp4Lw8Rt3Vb6"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (".env", "API_KEY=sk-live-abcdef # ours\r\n", "sk-live-abcdef"),
        (".env", "export DB_PASSWORD='correct horse battery'", "correct horse battery"),
        (".env", "DB_PASS=hunter2", "hunter2"),
        (".env", "SECRET=\nTOKEN=supersecret", "supersecret"),
        (".env", "DATABASE_URL=postgres://app:s3cr3t-pw@db/app", "s3cr3t-pw"),
        (".env", f"STRIPE={RANDOM}==", f"{RANDOM}=="),
        (".env", f"HOOK=https://example.com/{RANDOM}", f"https://example.com/{RANDOM}"),
        (".npmrc", "//registry.example.com/:_authToken=npm-abcdefgh", "npm-abcdefgh"),
        (".netrc", "machine a login b password tiger-lily", "tiger-lily"),
        ("a.json", '{"db":{"user":"app","password":"tiger-lily"}}', "tiger-lily"),
        ("a.yml", "db:\n  password: tiger-lily\n", "tiger-lily"),
        ("key.pem", f"-----BEGIN KEY-----\n{RANDOM * 3}\n-----END KEY-----", RANDOM * 3),
        ("local.py", "SECRET_KEY = 'tiger-lily'\ntoken = request.headers", "tiger-lily"),
    ],
)
def test_what_looks_secret(path, text, expected):
    assert secret_values(path, text) == {expected}


def test_ordinary_settings_and_placeholders_do_not():
    text = """
        NODE_ENV=development
        PORT=3000
        API_URL=https://api.example.com/v1/orders
        DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development
        DB_PASSWORD=changeme
        API_KEY=your-api-key
        SECRET=${OTHER_SECRET}
        TOKEN_TTL=15minutes
        KEY_FILE=certs/server.pem
        AUTH_PROVIDER=credentials
        KEYBOARD=us-international
        MAX_TOKENS=100000
        MODEL=claude-sonnet-4-20250514
        HANDLER=AbstractSingletonProxyFactoryBean
    """
    assert secret_values(".env", text) == set()
