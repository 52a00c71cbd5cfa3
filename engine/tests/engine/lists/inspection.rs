use acor_engine::{ListFormat, ListOptions};

use super::{assert_refused, assert_rows, read_entries, with_format};

#[test]
fn a_plain_list_loads_as_tsv_however_much_it_resembles_another_format() {
    for file in [
        "keyword",
        "fig\nkeyword\nplum",
        "keyword, research\nfig\nplum",
        "fig\tF\nkeyword\tK\nplum\tP",
        "abandon\t-2\nabandoned\t-2\nabandons\t-2",
        "Paris, France\tFR\nParis, Texas\tUS\nRome, Italy\tIT",
        "name\tN\t\nword\tW\nterm\tT",
        "fig\t\ta,b,c,d,e,f,g,h,i,j,k",
        "fig\nyes, please\nno, thanks\nwell, fine",
        "a,b\nc,d",
        "a,b,c,d,e,f,g,h,i",
        "fig,\nplum\nlime,",
        "\"a, b\"\n\"c, d\"\n\"e, f\"",
        "&amp;\n&lt;\n&gt;",
        ";ls\n;id\n;cat /etc/passwd",
        "exit();\ndie();\nphpinfo();",
        "Mozilla/5.0 (X11; Linux)\nSafari (KHTML, like Gecko; x)\nOpera (a; b)",
        "Windows 7\nWindows 10\nOffice 365",
        "4111 1111 1111 1111\n5500 0000 0000 0004\n3400 0000 0000 009",
        "221 Baker Street\n10 Downing Street\n4 Privet Drive",
        "1.2.3.4\t10\n5.6.7.8\t9\n127.0.0.1\t8",
        "1.2.3.4\tevil.example\n5.6.7.8\tbad.example",
        "127.0.0.1\n0.0.0.0\nlocalhost",
        "[url]\n[b]\n[/b]",
        "{{name}}",
        "[1]",
        "{\"error\"\nfig",
        "<html\n<script\n</script>",
        "```\nfig",
        "#tag\n#1\n##x",
    ] {
        let read = |options| read_entries(file.as_bytes(), &options, false);
        assert_eq!(read(ListOptions::default()), Ok(read(with_format(ListFormat::Tsv)).unwrap()), "{file:?}");
    }
}

#[test]
fn a_sorted_list_is_not_judged_by_its_first_lines() {
    let file: String = (0..1000).map(|n| if n < 200 { format!("{n},000\n") } else { format!("w{n}\n") }).collect();
    assert_eq!(read_entries(file.as_bytes(), &ListOptions::default(), false).unwrap().len(), 1000);
}

#[test]
fn an_evident_format_loads_as_its_clean_equivalent() {
    let lists = [
        "# fruit, 2027\n##\nfig\n  # more\ngreen tea",
        "fig,\ngreen tea, \n",
        "Keyword,,\nfig,,\n,,\ngreen tea,,",
        "# list\n\"fig\",\n\"green tea\",",
        "keyword\nfig\ngreen tea",
        "Fruit\n\n\"Keyword\"\n\"fig\"\n\"green tea\"",
        "Fruit\n\"\"\nkeyword\nfig\ngreen tea",
        "sep=,\nfig\ngreen tea",
        "```text\nfig\ngreen tea\n```\n",
        "```json\n[\"fig\", \"green tea\"]\n```",
        "{\"keyword\": \"fig\"}\n{\"keyword\": \"green tea\"}",
        "#\tKeyword\n1\tfig\n2\tgreen tea",
        "Fruit,,\nExported,2027,\n,,\nid,KEYWORD ,note\n1,fig,\"a\nb\"\n2,green tea,",
        "Fruit; sweet\n\n\"id\";\"keyword\"\n1,5;fig\n2;green tea",
        "keyword,value\nfig,\n\u{FEFF}keyword,value\ngreen tea,",
    ];
    for list in lists {
        for file in [list.into(), format!("\u{FEFF}{}", list.replace('\n', "\r\n")), list.replace('\n', "\r")] {
            assert_rows(&file, &ListOptions::default(), "fig / green tea");
        }
    }
    for (file, expected) in [
        ("a,\nyes, please,\nc", "a / yes, please / c"),
        ("Flags\tValue\tKeyword\nallow\tF\tfig", "fig VALUE F ALLOW"),
        ("#banner\n127.0.0.1\tlocalhost\n127.0.0.1\ta.example", "a.example HOSTNAME"),
        ("10.0.0.1 a.example", "a.example HOSTNAME"),
    ] {
        assert_rows(file, &ListOptions::default(), expected);
    }
}

#[test]
fn an_ambiguous_list_is_refused_with_the_arguments_that_read_it() {
    let table_with_footer = format!("{}end", "fig,1\n".repeat(20));
    for (file, expected) in [
        ("level,text\n1,fig\n2,plum", "FORMAT CSV COLUMN KEYWORD text,"),
        ("Report\nWort;Anzahl\nFeige;1\nPflaume;2", "FORMAT CSV DELIMITER \";\" COLUMN KEYWORD Wort,"),
        ("word\tcategory\nfig\tfood\nplum\tfood", "DELIMITER \"\\t\" COLUMN KEYWORD word,"),
        ("Wort\tAnzahl\nFeige\t1\nPflaume\t2", "DELIMITER \"\\t\" COLUMN KEYWORD Wort,"),
        ("Report\n\nfig,F\nplum,\nlime,L", "FORMAT CSV COLUMN KEYWORD 1,"),
        ("fig,1,\nplum,2,\nlime,3,", "FORMAT CSV COLUMN KEYWORD 1,"),
        ("\"fig\",\"F\"\n\"plum\",\"P\"\n\"lime\",\"L\"", "FORMAT CSV COLUMN KEYWORD 1,"),
        ("a, b, c\nd, e\nf, g, h, i", "FORMAT CELLS loads every cell"),
        (&table_with_footer, "FORMAT CSV"),
        ("fig;\nplum;\nlime;", "DELIMITER \";\""),
        ("a|1\nb|2\nc|3", "DELIMITER \"|\""),
        ("big apple=>NYC\nwindy city=>CHI\nmotown=>DET", "DELIMITER \"=>\""),
        ("apple 310\nplum 25\nlime 40", "DELIMITER \" \" COLUMN KEYWORD 1,"),
        ("红 9 a\n红 2 n\n茶 25 n\n海 40 n", "DELIMITER \" \""),
        ("a\tb\tc\td\te", "FORMAT CSV DELIMITER"),
        ("# list\na,b,c,d,e,f,g,h,i,j,", "Use FORMAT CELLS;"),
        ("一、二、三、四、五、六、七、八、九、十", "FORMAT CELLS DELIMITER \"、\""),
        ("words:\n  - fig\n  - plum\n  - lime", "DELIMITER \"- \" COLUMN KEYWORD 2"),
        ("{\"words\": [\"fig\"]}", "FORMAT JSON COLUMN KEYWORD"),
        ("[\n\"fig\",\n\"plu", "line 3: not valid JSON"),
        ("['fig', 'plum']", "not valid JSON"),
        ("// note\n[\"fig\"]", "not valid JSON"),
        ("0.0.0.0 a.example\n0.0.0.0 b.example\nnot a host", "line 3"),
        ("<!DOCTYPE html>\n<title>404</title>\n</html>", "HTML"),
        ("<html><body>502 Bad Gateway</body></html>", "HTML"),
        ("{\\rtf1\\ansi\nfig\\\nplum}", "RTF"),
        ("Here it is:\n```\nfig\n```", "code fence"),
        ("! Title\n||a.example^\n||b.example^", "Adblock"),
        ("# a\n# b", "FORMAT LINES"),
    ] {
        assert_refused(file, &ListOptions::default(), expected);
    }
}
