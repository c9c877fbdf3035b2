import pytest
from ftfy import fix_encoding

from wordvec_tasks.stages.preprocess.cleaning import repair


@pytest.mark.parametrize("code_page", ["latin-1", "cp1252", "cp1251", "mac-roman"])
def test_a_long_line_is_repaired_as_if_ftfy_saw_all_of_it(code_page):
    for gap in range(60):
        sound = ("some plain words, " * 4)[:gap].join(["", "voilà ", "it’s", "café", "привет", "\t", ""])
        garbled = sound.encode().decode(code_page, "replace")
        for line in garbled, garbled.replace("\xa0", " "), f"{garbled} é":
            assert repair(line) == (fix_encoding(line), int(fix_encoding(line) != line))
