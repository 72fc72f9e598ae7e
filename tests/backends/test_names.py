"""Names and strings in a program stay data in each language that it is written out in."""

import tierce


def test_names_and_strings_stay_data(capfd):
    text = r"""func.func private @"a\22() {\0A}; \\ %s"() attributes {no_inline} { vector.print str "%n\22 ]\\00 {}\0A" return }
      func.func @main() { call @"a\22() {\0A}; \\ %s"() : () -> () return }"""
    tierce.compile(text)()
    assert capfd.readouterr().out == '%n" ]\\00 {}\n'


def test_names_stay_data_in_opencl_c_and_html(command, tmp_path):
    name = "x(){}*/ <script>alert(1)</script>"
    text = f"""module attributes {{gpu.container_module}} {{ gpu.module @m {{ gpu.func @"{name}"(%m: memref<f32>) kernel {{
      %x = arith.constant 1.0 : f32 memref.store %x, %m[] : memref<f32> gpu.return }} }} }}"""
    done = command(text, "translate", "--to", "opencl-c")
    assert done.value == 0 and "kernel" in done.output and "<script>" not in done.output, done.errors
    text = f'func.func private @"{name}"() attributes {{no_inline}} {{ vector.print str "{name}" return }}\n'
    text += f'func.func @main() {{ call @"{name}"() : () -> () return }}'
    done = command(text, "explain", "-o", str(page := tmp_path / "page.html"))
    assert done.value == 0 and "alert(1)" in page.read_text() and "<script>alert" not in page.read_text(), done.errors
