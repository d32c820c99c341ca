<%-- A page whose time goes into one small method, which the compilers inline. --%>
<%!
    static final int[] TABLE = new java.util.Random(1).ints(1 << 12, 0, 1 << 12).toArray();

    static int planted(int at, int step) {
        return TABLE[TABLE[at] / (step | 1)];
    }

    static int score(int seed) {
        int at = seed & 0xfff;
        for (int step = 0; step < 20000; step++)
            at = planted(at, step & 3);
        return at;
    }
%>
<%= score(request.getRequestURI().length()) %>
