//! A handle never comes to refer to a different instruction.

use super::*;

const BODY: &str = "10: Not 3 20 6; Return";

#[test]
fn a_failed_edit_does_not_pass_on_its_handles() {
    let words = function(BODY);
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let (end, mut stale) = (Place::End(Id(10)), None);
    let failed = editor.edit_function(Id(9), |edit| {
        let id = edit.compute(end, Opcode::BitCount, UINT, &[NUMBER.0])?;
        stale = edit.defining(id);
        edit.set_condition(Id(10), FLAG)
    });
    assert!(failed.is_err());
    let stale = stale.unwrap();
    let later = editor
        .compute(end, Opcode::SNegate, UINT, &[NUMBER.0])
        .unwrap();

    assert!(!editor.contains(stale));
    assert_eq!(
        (editor.opcode(stale), editor.label_of(stale)),
        (Opcode::Nop, None)
    );
    for error in [editor.remove(stale), editor.before(stale).map(drop)] {
        assert_eq!(
            error.unwrap_err().to_string(),
            "the instruction was added by an edit that failed"
        );
    }
    assert_eq!(neighbours(&editor.finish().unwrap(), later), "Not SNegate");
}

#[test]
fn edits_refuse_the_handle_of_another_editor() {
    let words = function(BODY);
    let module = read(&words);
    let foreign = Editor::new(&module).defining(Id(20)).unwrap();
    let mut editor = Editor::new(&module);
    let own = editor.defining(Id(20)).unwrap();
    assert!(own != foreign && !editor.contains(foreign));
    for error in [
        editor.remove(foreign),
        editor.rewrite(foreign).map(drop),
        editor.after(foreign).map(drop),
        editor.move_to(own, foreign.before()),
        editor.set_operand(foreign, 3, NUMBER.0),
        editor.add_call_argument(foreign, NUMBER),
    ] {
        assert_eq!(
            error.unwrap_err().to_string(),
            "the instruction belongs to another module"
        );
    }
    assert_eq!(editor.finish().unwrap().to_words(), words);
}

#[test]
#[should_panic = "the handle belongs to another editor"]
fn reading_through_the_handle_of_another_editor_panics() {
    let words = function(BODY);
    let module = read(&words);
    Editor::new(&module).opcode(Editor::new(&module).defining(Id(20)).unwrap());
}
