//! The HTML report, in a browser.

use crate::{SIZED, browser::Browser, project::SIMPLE, widened};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_page_shows_findings_as_text_and_filters_them() {
    let odd = format!("one/{MARKUP}.c");
    let source = SIZED.replace("= 1;", "= 1; // </td></table><script>alert(2)</script>");
    let project = widened(&[
        (&odd, &source),
        ("two/good.c", SIMPLE),
        ("two/invalid.c", "#error <img src=y>\n"),
    ]);
    let ran = project
        .run("diff one two --candidate ./patched --report r.html")
        .exits(1);
    let mut page = Browser::open(&project.path("r.html"));

    assert_eq!(
        page.evaluate("document.querySelectorAll('img, script, link').length"),
        0
    );
    let total = page.text("h1").replacen("FAILED", "FAILED:", 1);
    ran.says(&total);
    assert_eq!(total, "FAILED: 3 cases: 1 passed, 1 skipped, 1 failed");
    let filters =
        "[...document.querySelectorAll('nav label')].map(label => label.innerText).join()";
    assert_eq!(page.evaluate(filters), " 1 failed, 1 skipped, 1 passed");
    assert_eq!(
        page.text(".matrix tbody tr"),
        format!("{odd}\t\nfailed\n\t\nfailed\n").trim_end()
    );
    assert!(
        page.text(".blamed")
            .contains("#pragma omp target map(from : values)")
    );
    assert!(
        page.text(".card .source")
            .contains("<script>alert(2)</script>")
    );
    assert_eq!(
        page.text(".edit .source td"),
        "#pragma omp target map(from : values)"
    );
    assert!(page.text("main").contains("#error <img src=y>"));
    assert_eq!(page.text(".values td:first-child mark"), "16");
    assert_eq!(page.text(".values td:last-child mark"), "20");
    assert_eq!(
        page.evaluate("document.querySelector('details .changed').cells.length"),
        2
    );

    let mut shown_after = |action: &str| {
        page.evaluate(&format!(
            "document.querySelector('[type=reset]').click(); {action}"
        ));
        let text = page.text("main");
        [MARKUP, "good.c", "invalid.c"].map(|name| text.contains(name))
    };
    assert_eq!(shown_after(""), [true, true, true]);
    assert_eq!(
        shown_after("document.getElementById('show-failed').click()"),
        [false, true, true]
    );
    assert_eq!(
        shown_after("document.getElementById('folder-0').selected = true"),
        [true, false, false]
    );
    assert_eq!(
        shown_after("document.querySelector('.causes label:last-child').click()"),
        [false, false, true]
    );
    shown_after("document.getElementById('in-1').selected = true");
    assert_eq!(
        page.evaluate("getComputedStyle(document.querySelector('.cell.in-0')).opacity"),
        "0.2"
    );
}
