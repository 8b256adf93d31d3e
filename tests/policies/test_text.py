"""Users' files, in each encoding that the docs name."""

import gzip
import zlib

import pytest

from redfirst.policies.text import decode

REPORTS = [
    ("cp1252", "Après une remise de 10 %, le panier coûte 5 € de trop."),
    ("cp1252", "Größe wird falsch berechnet"),
    ("cp1252", "El año no se guarda. ¿Por qué?"),
    ("cp1252", "Não é possível iniciar a sessão"),
    ("cp1252", "Søk på ærlig går ikke"),
    ("cp1252", "slugify('Crème brûlée') returns 'cr-me'"),
    ("cp1252", "It’s broken: `parse(“1h”)` gives 0 – expected 3600."),
    ("cp1250", "Błąd przy logowaniu, gdy hasło jest puste."),
    ("cp1250", "Přihlášení selže, když je heslo prázdné."),
    ("cp1254", "Şifre boş olduğunda giriş başarısız oluyor."),
    ("cp1255", "הכניסה נכשלת כאשר הסיסמה ריקה"),
    ("cp1257", "Prisijungti nepavyksta, kai slaptažodis tuščias."),
    ("cp950", "密碼為空時，登入失敗。請修復這個問題。"),
    ("cp1251", "Функция возвращает ноль, если корзина пуста, а должна выдавать ошибку."),
    ("cp1253", "Η σύνδεση αποτυγχάνει όταν ο κωδικός είναι κενός."),
    ("cp1256", "فشل تسجيل الدخول عندما تكون كلمة المرور فارغة"),
    ("cp874", "เข้าสู่ระบบไม่ได้เมื่อรหัสผ่านว่าง"),
    ("cp932", "パスワードが空のとき、ログインに失敗します。"),
    ("cp936", "密码为空时，登录失败。请修复这个问题。"),
    ("cp949", "비밀번호가 비어 있으면 로그인에 실패합니다."),
]
CODE = "```python\nfrom shop.prices import discount\ndiscount(100, 10)\n```\n"
NOT_PROSE = [
    "",
    "{}",
    "\x1b[31mFAILED\x1b[0m\n" * 30,
    "#\n",
    "/diff\n",
    'model = "x"\n',
    "# coding: latin-1\nNAME = 'é'\n",
    "\x1b[31mFAILED\x1b[0m ✓ ──────── 😀\n",
    "    total = a / b\n            ~~^~~\nZeroDivisionError\n",
    "The page shows Ã© and â€™ in place of é and ’.\n",
]


@pytest.mark.parametrize(("page", "sentence"), REPORTS)
def test_a_report_reads_the_same_in_its_code_page_and_in_unicode(page, sentence):
    for text in (f"{sentence}\n", f"# {sentence}\n\n{CODE}\n{sentence}\n"):
        for encoding in (page, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
            assert decode(text.replace("\n", "\r\n").encode(encoding)) == text, encoding


@pytest.mark.parametrize("text", NOT_PROSE)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_that_is_not_prose_is_left_as_it_is(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_given_encoding_is_not_doubted():
    assert decode("Błąd\r\n".encode("cp1250"), "cp1250") == "Błąd\n"


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0" + zlib.compress(bytes(range(256))),
        gzip.compress(CODE.encode() * 3, mtime=0),
        bytes(range(256)),
        bytes(64),
    ],
    ids=["png", "gzip", "every byte", "zeros"],
)
def test_other_files_are_not_text(data):
    assert decode(data) is None
