;redcode-94
;name Dwarf
        add.ab  #4, bomb        ; tune: any 1..7999
        mov.i   bomb, @bomb
        jmp     -2
bomb    dat     #0, #0
